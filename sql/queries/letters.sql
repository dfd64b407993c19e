select id, judge, thread, event, sent, place, stamp, error
from messages join deliveries on deliveries.message = messages.id
where channel = $channel and coalesce(id = $id, not sent)
order by id;
