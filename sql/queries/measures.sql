select result, name, value, low, high, n, flagged, reason, parts
from measures
where result between $first and $last and result in (select unnest($results::json::integer[]))
order by result, position;
