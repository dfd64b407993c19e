select coalesce(sum(input_tokens), 0), coalesce(sum(output_tokens), 0)
from replies
where run >= $first and list_contains($runs, run)
    and recorded_at > coalesce((select recorded_at from results where id = $result), '-infinity');
