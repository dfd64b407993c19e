-- An item whose text is erased can't be settled.
select assignments.batch, count(distinct assignments.item)
from assignments
join batch_items on batch_items.batch = assignments.batch and batch_items.position = assignments.item
anti join labels on (labels.review_id, labels.criterion) = (assignments.review_id, assignments.criterion)
where adjudicates and batch_items.item is not null
group by all;
