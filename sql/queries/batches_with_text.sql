select batch
from batch_items join batches on batches.id = batch
where judge = $judge
group by batch
having count(item) > 0 or avg((batch_items.id in (
    select id from golden_items
    where version = (select arg_max(version, id) from golden_sets where judge = $judge)
))::integer) > 0.5;
