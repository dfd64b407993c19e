with given as (from assignments where list_contains($batches::json::integer[], batch))
select
    batch, review_id, item, reviewer, swapped, adjudicates, criterion, elsewhere,
    latest.id, label, last_saved, note, noted_at, coalesce(withdrawn, false), [in_workbook, in_any]
from given
left join (
    select *, max(saved_at) over (partition by review_id, criterion) as last_saved from labels
    where review_id in (select review_id from given)
    qualify row_number() over (partition by review_id, criterion order by id desc) = 1
) as latest using (review_id, criterion)
left join untimed_labels using (review_id, criterion)
left join (
    select review_id, arg_max(note, id) as note, max(saved_at) as noted_at from notes group by review_id
) using (review_id)
order by review_id, criterion;
