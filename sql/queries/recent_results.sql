-- For each judge and kind: its last cycles, and its last result of any sort.
select detail
from results
where id in (
    select id
    from standing_results
    where $judge is null or judge = $judge
    qualify row_number() over (
        partition by judge, kind, cycle and kappa is not null order by period desc, coalesce(batch, id) desc
    ) <= if(cycle and kappa is not null, $cycles, 1)
)
order by period, coalesce(batch, id);
