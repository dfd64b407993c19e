select id, content, verdicts, chance, slices, reasons, labelled_before, fields, marks
from batch_items left join items on items.hash = batch_items.item
where batch = $batch
order by position;
