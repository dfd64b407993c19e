-- Facts that must be noted when they are seen, since they can't be worked out later.

-- JSON: the hash of each of the project's files that a Python judge had loaded.
alter table replies add column code varchar;

-- The month's rows of every version, and the day of the last of them.
alter table batches add column month_rows integer;
alter table batches add column last_row date;
-- If the rows ended early: how many the month before had, if that one ran to its end.
alter table batches add column rows_before integer;

-- JSON: by criterion, the raters whose labels were in the traffic when the item was drawn.
alter table batch_items add column labelled_before varchar default '{}';

-- A result's golden set was its file's, unless items were forgotten or now read otherwise.
update results
set detail = json_merge_patch(detail, json_object('golden_file', golden_version))
where golden_version is not null
    and (detail ->> 'rendering') = '2'
    and not exists (from forgotten where forgotten.judge in ('', results.judge));

-- The channels that are kept for when the config is broken had item text by default.
update settings set value = replace(value, '"item_text":true', '"item_text":false') where key = 'slack';

-- Why an upgrade restarted the baseline. It is empty if a person accepted the judge, which also ends its alerts.
alter table baseline_resets add column cause varchar default '';

-- Format 2 founded a baseline anew for examples that read otherwise, as if a person had accepted it.
insert into baseline_resets by name
select
    (select coalesce(max(id), 0) from baseline_resets) + row_number() over () as id,
    judge, version, run - 1 as after_run, recorded_at
from (
    select judge, version, run, recorded_at, lag(run) over (partition by judge, version order by run) as before
    from (select judge, version, run, min(recorded_at) as recorded_at from results where run = baseline group by all)
) as founder
where before is not null and not exists (
    from baseline_resets as reset
    where (reset.judge, reset.version) = (founder.judge, founder.version) and after_run between before and run - 1
);

-- The keys that items had in earlier formats, by which their replies are found when they are erased.
create table former_keys (key varchar, item varchar, primary key (key, item));

-- The outcome of each suite of expectations. `expectations` is JSON, and holds none of the data.
create table validations (
    id integer primary key,
    judge varchar not null,
    suite varchar not null,
    subject varchar not null,
    date date not null,
    success boolean not null,
    expectations varchar not null,
    recorded_at timestamp not null
);

-- The rules have changed, so every judge's alerts are worked out again.
update settings set value = '' where starts_with(key, 'reconciled ');

-- The batches of a group share a folder, where `member` names each one's judge. Its review ids end in /<member>.
alter table batches add column member varchar default '';
-- How many items its folder asked people to read, with the overlap.
alter table batches add column readings integer default 0;
update batches set readings = (
    select count(distinct review_id) from assignments where batch = batches.id and not (elsewhere or adjudicates)
);

-- A label that was taken back is null, as "can't tell" is.
alter table labels add column withdrawn boolean default false;

-- What a label's cell held in the last files that gave it no time, so that a workbook sent again changes nothing.
create table untimed_labels (
    review_id varchar, criterion varchar, in_workbook varchar not null, in_any varchar not null,
    primary key (review_id, criterion)
);
insert into untimed_labels
select review_id, criterion, cell, cell
from (
    select review_id, criterion, arg_max(coalesce(label, 'can''t tell'), id) as cell
    from labels where saved_at is null group by all
);

-- Under review.items_per_month: whether a judge waited in a month, and the first day of its next turn's month.
-- plan is a hash of the groups and the limit that it was worked out from.
create table turns (
    judge varchar, period varchar, waited boolean not null, next date not null, plan varchar not null, primary key (judge, period)
);

-- In a batch that compares two releases: the column of the traffic, its two values, and the labels asked for.
alter table batches add column sides json;

-- In characters. It outlasts the text.
alter table replies add column length integer;
update replies set length = length(text) where run in (select id from runs where purpose in ('canary', 'baseline'));
