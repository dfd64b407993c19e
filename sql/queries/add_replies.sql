-- A journal may be read twice after a crash, so replies that are already here are passed over.
create or replace temporary table arrived as
select (select coalesce(max(id), 0) from replies) + row_number() over () as id, *
from (select unnest(from_json($rows, $shape), recursive := true)) as new
where not exists (
    select 1
    from replies as old
    where old.run between $first and $last
        and old.run = cast(new.run as bigint)
        and old.item = new.item
        and old.shown = new.shown
        and old.recorded_at = cast(new.recorded_at as timestamp)
);
