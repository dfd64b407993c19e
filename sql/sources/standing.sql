-- From the table `placed`: the one value that stands for each item, criterion and rater. The judge has no name.
create table said as
with counted as (
    select *, count(distinct part) over (partition by trace, criterion, rater) as own_parts from placed
),
-- A label meets a verdict on another part only where one of them is on the whole trace, and there is no other.
homes as (
    select
        trace, criterion,
        max(own_parts) > 1 or count(distinct nullif(part, '')) > 1 as is_split,
        coalesce(max(part) filter (rater = ''), max(part)) as graded_part
    from counted group by all
),
homed as (
    select placed.*, case
        when is_split then part
        when getvariable('by_span') and spans.has_text then graded_part
        else ''
    end as home
    from placed
    join homes using (trace, criterion)
    left join spans on (spans.trace, spans.span) = (placed.trace, graded_part)
    qualify rank() over (partition by placed.trace, home, criterion, rater order by placed.time desc nulls last) = 1
)
select
    trace, home, criterion, rater, max(time) as time, max(value) as value, max(reason) as reason,
    max(doubt) as doubt, count(distinct lower(value)) > 1 as is_tied
from homed group by all;
