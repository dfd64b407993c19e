select coalesce(sum(input_tokens), 0), coalesce(sum(output_tokens), 0),
    if(bool_or(cost is null and input_tokens + output_tokens > 0), null, sum(cost))
from replies
where run >= $first and list_contains($runs, run)
    and recorded_at > coalesce((select recorded_at from results where id = $result), '-infinity');
