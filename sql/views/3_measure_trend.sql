create or replace view measure_trend as
select
    judge, version, kind, period, date,
    measure.key as measure,
    cast(measure.value ->> 'value' as double) as value,
    cast(measure.value ->> 'low' as double) as low,
    cast(measure.value ->> 'high' as double) as high,
    cast(measure.value ->> 'n' as integer) as n,
    cast(measure.value ->> 'flagged' as boolean) as flagged
from standing_results, json_each(detail, '$.measures') as measure
where cycle and kappa is not null
order by judge, kind, measure.key, period;
