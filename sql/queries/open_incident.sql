select arg_max(stamp, id)
from messages join deliveries on deliveries.message = messages.id
where judge = $judge and channel = $channel and id < $before and stamp is not null;
