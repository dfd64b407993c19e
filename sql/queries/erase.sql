update golden_items set item = null where (version, position) in (select (version, position) from doomed_golden);
update batch_items set item = null, reasons = '{}'
where (batch, position) in (select (batch, position) from doomed_drawn);
update mistakes set item = null where (result, position) in (select (result, position) from doomed_mistakes);
update notes set note = '' where review_id in (
    select review_id from assignments where (batch, item) in (select (batch, position) from doomed_drawn)
);
update replies set text = '', problem = regexp_replace(problem, '(?s)".*"', '[erased]')
where id in (from doomed_replies);
