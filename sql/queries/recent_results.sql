-- For each judge, criterion and kind: its last cycles, extra run and failures, and the same of today's versions alone.
select *
from results
where id in (
    select id
    from (
        select
            id, judge, criterion, kind, version, period, coalesce(batch, id) as place,
            case when kappa is null and not cycle then 'failure' when kappa is null then 'unlabelled'
                when cycle then 'cycle' else 'extra' end as sort,
            case when sort = 'failure' or kind = 'release' then $failures when sort = 'cycle' then $cycles else 1 end as kept
        from standing_results
        where list_contains($judges::json::varchar[], judge)
    )
    qualify row_number() over (partition by judge, criterion, kind, sort order by period desc, place desc) <= kept
        or contains($versions, version)
        and row_number() over (
            partition by judge, criterion, kind, sort, version order by period desc, place desc
        ) <= kept
)
order by period, coalesce(batch, id), id;
