-- What `forget` erases, as the tables that erase.sql works from. `judge` is '' for all judges.
create or replace temporary table copies as
select unnest(from_json(getvariable('copies'), '[{"item": "varchar", "content": "varchar"}]'), recursive := true);

create or replace temporary table their_sets as
select version from golden_sets where getvariable('judge') in ('', judge);

create or replace temporary table their_drawn as
select batch_items.*
from batch_items join batches on batches.id = batch
where getvariable('judge') in ('', judge);

create or replace temporary table texts as
select item from golden_items semi join their_sets using (version) semi join copies using (item)
union
select item from their_drawn semi join copies using (item);

create or replace temporary table ids_of_texts as
select judge, golden_items.id from golden_items join golden_sets using (version) where item in (from texts)
union
select judge, batch_items.id from batch_items join batches on batches.id = batch where item in (from texts);

create or replace temporary table doomed_golden as
select version, position, id from golden_items semi join their_sets using (version)
where item in (from texts) and not exists (
    -- Another judge that uses the set, and has not forgotten the item.
    from golden_sets
    where golden_sets.version = golden_items.version and getvariable('judge') not in ('', golden_sets.judge)
        and (golden_sets.judge, golden_items.item) not in (
            select (judge, item) from forgotten join copies using (content)
        )
);

create or replace temporary table doomed_drawn as
select batch, position, id from their_drawn where item in (from texts);

create or replace temporary table doomed_mistakes as
select result, position from mistakes
where item in (from texts) and result in (select id from results where getvariable('judge') in ('', judge));
