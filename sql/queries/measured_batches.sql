-- The criteria on which each batch has a kappa, in the order in which the batches first had one.
select batch, list(criterion)
from standing_results
where judge = $judge and batch is not null and kappa is not null
group by batch
order by (select min(id) from results where results.batch = standing_results.batch and kappa is not null);
