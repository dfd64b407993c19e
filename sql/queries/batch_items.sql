select
    batch, id, content, verdicts, coalesce(item, ''), chance, slices, reasons, labelled_before, marks,
    if($with_text, (select fields from items where $with_text and hash = item), null)
from batch_items
where list_contains($batches::json::integer[], batch)
order by batch, position;
