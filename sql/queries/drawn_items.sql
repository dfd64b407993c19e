-- Every item that a judge has sent for review, and whether it has had a label from another tool.
select
    batch, version, item.id, content, verdicts,
    (batch, position) in (select (batch, item) from assignments where elsewhere) as is_labelled_elsewhere
from batch_items item join batches on batches.id = batch
where judge = $judge;
