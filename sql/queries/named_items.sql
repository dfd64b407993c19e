-- The pointers to some ids' texts, and the contents of those that were drawn, even if their text has expired.
select item, null as content
from golden_items join golden_sets using (version)
where $judge in ('', judge) and list_contains($ids, golden_items.id)
union
select item, content
from batch_items join batches on batches.id = batch
where $judge in ('', judge) and list_contains($ids, batch_items.id);
