-- What else a whole history holds, as JSON, in one statement since each part is a few rows.
select 'resets' as part, judge, id, json_object('version', version, 'after_run', after_run, 'cause', cause) as fact
from baseline_resets
union all
select 'golden_uses', judge, id, json_object('version', version, 'since', since, 'items', items) from golden_sets
union all
select 'golden_additions', judge, 0, json_array(content, criterion, label) from golden_additions
union all
select 'forgotten', judge, 0, json_array(id, content) from forgotten
order by id;
