-- For the move to format 2. `seen_as` has each golden item's hash for each version that was asked about it.
insert into mistakes
select old.result, old.position, old.id, coalesce(seen_as.item, drawn.item), seen_as.seen_as, label, old.verdict, was
from (
    select
        result_id as result, version, golden_version, batch, generate_subscripts(found, 1) as position,
        unnest(found, recursive := true)
    from (
        select id as result_id, version, golden_version, batch, from_json(
            mistakes, '[{"id": "varchar", "label": "varchar", "verdict": "varchar", "was": "varchar"}]'
        ) as found
        from old_results
    )
) as old
left join seen_as using (version, golden_version, id)
left join (select batch, id, any_value(item) as item from batch_items group by all) as drawn using (batch, id);
