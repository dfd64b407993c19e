select *
from standing_results
where list_contains($judges::json::varchar[], judge)
order by period, coalesce(batch, id), id;
