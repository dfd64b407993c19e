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
