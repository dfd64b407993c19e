create or replace view kappa_trend as
select
    judge, version, kind, period, date, golden_version, n, kappa, kappa_low, kappa_high, level,
    nullif(criterion, '') as criterion
from standing_results
where cycle and kappa is not null
order by judge, kind, period, id;
