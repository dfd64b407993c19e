-- Each with the id of its last label, and whether it has had an adjudicator.
with chosen as (
    from batches
    where list_contains($judges::json::varchar[], judge)
    qualify row_number() over (partition by judge, kind order by id desc) <= $most
),
progress as (
    select batch, max(labels.id) as last_label, bool_or(adjudicates) as is_split
    from assignments left join labels using (review_id, criterion)
    where batch in (select id from chosen)
    group by batch
)
select to_json(chosen), coalesce(last_label, 0), coalesce(is_split, false)
from chosen left join progress on batch = chosen.id
order by chosen.id;
