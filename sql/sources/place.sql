-- From the views `trace_rows` and `score_rows`: which span each score is on, and whether `where` keeps it.
create table spans as
select
    _trace as trace, coalesce(_span, '') as span, max(_alias) as alias, min(time) as time,
    arg_min(_line, (not _has_text::boolean, time, _line::bigint)) as line,
    bool_or(_is_root::boolean) as is_root,
    bool_or(_has_text::boolean) as has_text,
    -- A trace need not have a path that is the scores' own.
    bool_or(_fits::boolean and _lacks::bigint & ~getvariable('paths_of_scores') = 0) as is_kept
from trace_rows
group by all;

create table roots as
select trace, span, line, is_root, is_kept, bool_or(is_kept) over (partition by trace) as has_kept_span
from spans
qualify row_number() over (partition by trace order by not is_root, not has_text, time, span) = 1;

create table placed as
with aliases as (
    select alias, min(trace) as trace, arg_min(span, (not has_text, is_root, span)) as span
    from spans where alias is not null group by alias having count(distinct trace) = 1
),
by_span_id as (select span, min(trace) as trace, bool_or(has_text) as has_text from spans group by span),
pointed as (
    select
        score_rows.* exclude (key, span, alias) replace (try_cast(time as timestamptz) as time),
        aliases.trace is not null and by_span_id.has_text is not true as is_by_alias,
        if(is_by_alias, aliases.trace, coalesce(key, by_span_id.trace, score_rows.span, score_rows.alias)) as trace,
        if(is_by_alias, aliases.span, score_rows.span) as own_span
    from score_rows left join by_span_id using (span) left join aliases using (alias)
),
kept as (
    -- The whole trace and its root are one part, which has no name.
    select pointed.*,
        if(own_span is null or own_span = pointed.trace or (roots.is_root and own_span = roots.span), '', own_span) as part
    from pointed
    left join roots on roots.trace = pointed.trace
    left join spans on (spans.trace, spans.span) = (pointed.trace, own_span)
    where pointed.trace is not null and case
        when roots.trace is null then lacks = '0'
        else roots.is_kept or spans.is_kept or (part = '' and roots.has_kept_span)
    end
    qualify doubt <> '2' or min(doubt) over (partition by pointed.trace, criterion) = '2'
)
select trace, part, criterion, value, time, reason, doubt, author,
    if(
        starts_with(rater, '?'),
        'someone' || dense_rank() over (partition by trace, starts_with(rater, '?') order by rater),
        coalesce(rater, '')
    ) as rater
from kept
qualify doubt = '2' or doubt = min(doubt) over (partition by criterion, kept.rater is null);
