create or replace temporary macro renamed(name) as if(name = getvariable('old'), getvariable('new'), name);

create or replace temporary macro with_new_key(object) as to_json(map_from_entries([
    {key: renamed(entry.key), value: entry.value} for entry in map_entries(object::json::map(varchar, json))
]));

create or replace temporary table their_batches as select id from batches where judge = getvariable('judge');

update results set criterion = getvariable('new')
where judge = getvariable('judge') and criterion = getvariable('old');

-- An unnamed alert is about the whole judge, unless it is about the quality of its one scale.
update alerts set criterion = getvariable('new')
where judge = getvariable('judge') and criterion = getvariable('old')
    and (criterion <> '' or (level is not null and rule <> 'model_changed'));

update verdicts set criterion = getvariable('new')
where criterion = getvariable('old')
    and reply in (select id from replies where run in (select id from runs where judge = getvariable('judge')));

update golden_additions set criterion = getvariable('new')
where judge = getvariable('judge') and criterion = getvariable('old');

update outside_labels set criterion = getvariable('new')
where judge = getvariable('judge') and criterion = getvariable('old');

update labels set criterion = getvariable('new')
where criterion = getvariable('old')
    and review_id in (select review_id from assignments where batch in (from their_batches));

update untimed_labels set criterion = getvariable('new')
where criterion = getvariable('old')
    and review_id in (select review_id from assignments where batch in (from their_batches));

update assignments set criterion = getvariable('new')
where criterion = getvariable('old') and batch in (from their_batches);

update batch_items
set verdicts = with_new_key(verdicts), reasons = with_new_key(reasons), labelled_before = with_new_key(labelled_before)
where batch in (from their_batches);

update batches
set questions = to_json([
    json_merge_patch(question, json_object('name', renamed(question ->> 'name'))) for question in questions::json[]
])
where id in (from their_batches);
