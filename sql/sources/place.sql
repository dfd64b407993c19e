-- From the views `trace_rows` and `score_rows`: which span each score is on, and whether it counts.
create table spans as
select
    _trace as trace, coalesce(_span, '') as span, max(_alias) as alias, min(time) as time,
    -- A span may have been exported before it ended, and again after.
    arg_min(_line, (-_texts::integer, time, -_line::bigint)) as line,
    bool_or(_is_root::boolean) as is_root,
    max(_texts) > '0' as has_text,
    bool_or(_fits::boolean) as fits,
    -- A trace need not have a path of `where` that is the scores' own.
    bool_or(_fits::boolean and _lacks::bigint & ~getvariable('paths_of_scores') = 0) as is_kept
from trace_rows
group by all;

create table roots as
select
    trace, span, is_root, is_kept, bool_or(is_kept) over own as has_kept_span,
    -- A root with no text stands for the one span that has any.
    if(getvariable('by_span') and count_if(has_text) over own = 1, arg_max(line, has_text) over own, line) as line
from spans
window own as (partition by trace)
qualify row_number() over (partition by trace order by not is_root, not has_text, time, span) = 1;

create table placed as
with aliases as (
    select alias, min(trace) as trace, arg_min(span, (not has_text, is_root, span)) as span
    from spans where alias is not null group by alias having count(distinct trace) = 1
),
by_span_id as (select span, min(trace) as trace, max(alias) filter (has_text) as own_alias from spans group by span),
-- A score may be logged in the judge's own span, and name the graded one by its alias.
pointed as (
    select
        score_rows.* exclude (key, span, alias) replace (try_cast(time as timestamptz) as time),
        aliases.trace is not null and own_alias is distinct from score_rows.alias as is_by_alias,
        if(is_by_alias, aliases.trace, coalesce(key, by_span_id.trace, score_rows.span, score_rows.alias)) as trace,
        if(is_by_alias, aliases.span, score_rows.span) as own_span
    from score_rows left join by_span_id using (span) left join aliases using (alias)
),
-- The whole trace and its root are one part, which has no name.
parted as (
    select pointed.*,
        if(own_span is null or own_span = pointed.trace or (roots.is_root and own_span = roots.span), '', own_span) as part,
        part = '' or spans.trace is not null as is_known,
        case
            when roots.trace is null then lacks = '0'
            when part = '' then roots.is_kept
            else coalesce(spans.is_kept, false) or (roots.is_kept and coalesce(spans.fits, true))
        end as is_picked,
        coalesce(if(part = '', roots.has_kept_span, roots.is_kept), false) as is_related
    from pointed
    left join roots on roots.trace = pointed.trace
    left join spans on (spans.trace, spans.span) = (pointed.trace, own_span)
    where pointed.trace is not null
),
-- Where `where` picks one of a trace's verdicts, the others go, and so do the labels beside them.
kept as (
    from parted
    window own as (partition by trace, criterion)
    qualify is_picked or (is_related and not (
        bool_or(is_picked and rater is null) over own
        and bool_or(rater is null) over (partition by trace, criterion, part)
    ))
)
select trace, part, criterion, value, time, reason, doubt, author,
    if(
        starts_with(rater, '?'),
        'someone' || dense_rank() over (partition by trace, starts_with(rater, '?') order by rater),
        coalesce(rater, '')
    ) as rater,
    value is not null
        and doubt in ('2', min(doubt) filter (value is not null) over (partition by criterion, kept.rater is null))
        and (doubt <> '2' or min(doubt) filter (value is not null) over (partition by trace, criterion) = '2')
        -- One scorer may wrap another, whose span is no item.
        and (is_known or not getvariable('by_span') or not bool_or(is_known and doubt <> '2') over same_side) as counts
from kept
window same_side as (partition by trace, criterion, kept.rater is null);
