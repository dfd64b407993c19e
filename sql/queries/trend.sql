select
    judge, criterion, kind, version, period, date, kappa, kappa_low, kappa_high,
    coalesce(input_tokens + output_tokens, 0), cycle, golden_version, detail ->> '$.models[*]',
    if((scale ->> 'not_applicable') is null, null, [scale, tally])
from standing_results
where kappa is not null
order by period, coalesce(batch, id);
