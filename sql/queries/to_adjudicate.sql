-- An item whose text is erased can't be settled, and one on which the experts now agree need not be.
with answers as (
    select batch, item, criterion, adjudicates, arg_max_null(label, id) as label, count(id) > 0 as answered
    from assignments left join labels using (review_id, criterion)
    where batch in (select batch from assignments where adjudicates)
    group by batch, item, criterion, adjudicates, review_id
),
split as (
    select batch, item as position from answers
    group by batch, item, criterion
    having bool_or(adjudicates and not answered) and count(distinct label) > 1
)
select batch, count(distinct position) from split join batch_items using (batch, position)
where item is not null
group by batch;
