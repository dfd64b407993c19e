-- Each version's last canary that was tested, with what the move to format 3 must know of its baseline.
with last_canaries as (
    select judge, version, golden_version, baseline, run, scale, (detail ->> 'rendering') is null as is_of_format_1
    from results
    where baseline is not null
    qualify row_number() over (partition by judge, version order by id desc) = 1
),
definitions as (select version, any_value(definition) as definition from versions group by version),
-- A built-in prompt lists the field `reference`, and is no template.
built_in as (
    select version from definitions
    where list_contains(definition ->> '$.fields[*]', 'reference') and not contains(definition ->> 'prompt', '{{')
)
select
    *,
    (select max(id) from runs) as after_run,
    list_has_any([version] || (definition ->> '$.members[*]'), (select list(version) from built_in)) as gains_context
from last_canaries join definitions using (version)
order by judge, version;
