select
    judge, criterion, kind, version, period, date, kappa, kappa_low, kappa_high, golden_version,
    detail ->> '$.models[*]', cycle, coalesce(input_tokens + output_tokens, 0),
    if((scale ->> 'not_applicable') is null, null, [scale, tally])
from standing_results
where kappa is not null and kind <> 'release'
order by period, coalesce(batch, id);
