insert into replies by name select * exclude (verdicts) from arrived;
insert into verdicts
select id, unnest(map_keys(said)), unnest(map_values(said))
from (select id, cast(cast(verdicts as json) as map(varchar, varchar)) as said from arrived);
drop table arrived;
