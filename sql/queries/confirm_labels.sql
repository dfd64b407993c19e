update labels
set saved_at = again.saved_at
from (select unnest(from_json($rows, '[{"id": "integer", "saved_at": "timestamp"}]'), recursive := true)) as again
where labels.id = again.id;
