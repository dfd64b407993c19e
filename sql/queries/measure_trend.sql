select judge, coalesce(criterion, ''), kind, measure, period, date, value, low, high, flagged, version
from measure_trend
where kind <> 'canary' and value is not null and (measure not like '%:%' or measure like 'pass_rate:%')
order by judge, kind, measure, date;
