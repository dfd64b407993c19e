-- A probe's or a repeat's hash starts with its item's. Runs for `compare` may be of judges and sets that the
-- store doesn't know, and are never read again, so all of them go.
create or replace temporary table doomed_replies as
select replies.id
from replies join runs on runs.id = run
where getvariable('judge') in ('', judge)
    and (
        purpose = 'compare'
        or item[:16] in (select unnest(getvariable('hashes')::json::varchar[]))
        or item[:16] in (select key from former_keys where former_keys.item in (from texts))
        -- Keys from before an upgrade that can't be told apart go with any transcript of that time.
        or (
            item[:16] in (select key from former_keys where former_keys.item = '')
            and exists (from former_keys where former_keys.item in (from texts))
        )
    );
