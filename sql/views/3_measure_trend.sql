create or replace view measure_trend as
select
    judge, version, kind, period, date, name as measure, value, low, high, measures.n, flagged,
    nullif(criterion, '') as criterion
from standing_results join measures on measures.result = standing_results.id
where cycle and kappa is not null
order by judge, kind, measure, period, id;
