-- Each of a judge's earlier versions, with the last time at which a run or a draw saw it in use.
with uses as (
    select id, version, recorded_at as began, lead(recorded_at) over (order by id) as replaced
    from versions where judge = $judge
),
work as (
    select version, recorded_at from runs where judge = $judge
    union all
    select null, recorded_at from batches where judge = $judge
)
select uses.version, greatest(any_value(began), max(recorded_at))
from uses
left join work on recorded_at between began and coalesce(replaced, 'infinity')
    and coalesce(work.version, uses.version) = uses.version
where replaced is not null or uses.version <> $version
group by id, uses.version
order by id;
