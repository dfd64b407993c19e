delete from verdicts where reply in (
    select id from replies where run in (select id from runs where judge = getvariable('judge'))
);
delete from replies where run in (select id from runs where judge = getvariable('judge'));
delete from runs where judge = getvariable('judge');
delete from measures where result in (select id from results where judge = getvariable('judge'));
delete from mistakes where result in (select id from results where judge = getvariable('judge'));
delete from results where judge = getvariable('judge');
delete from labels where review_id in (
    select review_id from assignments where batch in (select id from batches where judge = getvariable('judge'))
);
delete from untimed_labels where review_id in (
    select review_id from assignments where batch in (select id from batches where judge = getvariable('judge'))
);
delete from turns where judge = getvariable('judge');
delete from notes where review_id in (
    select review_id from assignments where batch in (select id from batches where judge = getvariable('judge'))
);
delete from assignments where batch in (select id from batches where judge = getvariable('judge'));
delete from batch_items where batch in (select id from batches where judge = getvariable('judge'));
delete from batches where judge = getvariable('judge');
delete from validations where judge = getvariable('judge');
delete from versions where judge = getvariable('judge');
delete from baseline_resets where judge = getvariable('judge');
delete from alerts where judge = getvariable('judge');
delete from outside_labels where judge = getvariable('judge');
delete from golden_additions where judge = getvariable('judge');
delete from golden_sets where judge = getvariable('judge');
delete from golden_items where version not in (select version from golden_sets);
