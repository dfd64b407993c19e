select judge from golden_sets join golden_items using (version)
where item is not null and list_contains($ids, golden_items.id)
union
select judge from batches join batch_items on batch_items.batch = batches.id
where item is not null and list_contains($ids, batch_items.id)
order by judge;
