select id, channel, judge, thread, event, sent, place, stamp, error
from messages join deliveries on deliveries.message = messages.id
where coalesce(id = $id, not sent)
order by id, channel desc;
