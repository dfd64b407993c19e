-- The batches of which some item has been in its judge's golden set.
select distinct batch
from batch_items
join batches on batches.id = batch
join golden_items using (item)
join golden_sets on golden_sets.version = golden_items.version and golden_sets.judge = batches.judge;
