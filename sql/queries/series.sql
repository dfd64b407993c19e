select * from standing_results where judge = $judge and kind = $kind order by period, coalesce(batch, id), id;
