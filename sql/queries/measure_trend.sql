select
    judge, criterion, name, kind, version, period, date, value, low, high, golden_version, detail ->> '$.models[*]',
    flagged, (parts ->> 'judge')::double
from standing_results join measures on measures.result = standing_results.id
where cycle and kappa is not null and kind <> 'canary' and low is not null
    and (name not like '%:%' or name like 'pass_rate:%')
order by judge, kind, name, date;
