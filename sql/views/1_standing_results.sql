-- Private: the results that no later one supersedes.
create or replace view standing_results as
select *
from results
where (batch is null and kind <> 'outside') or id in (
    select max(id) from results where batch is not null or kind = 'outside' group by judge, criterion, batch, period
);
