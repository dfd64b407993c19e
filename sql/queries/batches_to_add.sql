-- The batches that still have their text, and of which no item has been in their judge's golden set.
select batch from batch_items where item is not null and list_contains($batches::json::integer[], batch)
except
select batch
from batch_items
join batches on batches.id = batch
join golden_items using (item)
join golden_sets on golden_sets.version = golden_items.version and golden_sets.judge = batches.judge
where list_contains($batches::json::integer[], batch);
