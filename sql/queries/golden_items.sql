select id, fields, marks, labelled
from golden_items left join items on items.hash = golden_items.item
where version = $version
order by position;
