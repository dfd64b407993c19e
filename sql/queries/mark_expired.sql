-- What `keep_text_days` erases, as the tables that erase.sql works from.
create or replace temporary table doomed_golden as
select version, position from golden_items where false;

create or replace temporary table doomed_drawn as
select batch, position from batch_items
where item is not null and batch in (select id from batches where date < getvariable('before'));

create or replace temporary table doomed_mistakes as
select result, position from mistakes
where item is not null and result in (select id from results where batch in (select batch from doomed_drawn));

create or replace temporary table doomed_replies as
select id from replies
where run in (select id from runs where date < getvariable('before')) and (text <> '' or problem like '%"%');
