-- Each with what was said of it: the judge's reply that is least in line with its label, or reviewers' notes.
with wanted as (
    select mistakes.*, run, baseline, batch, criterion
    from mistakes join results on results.id = mistakes.result
    where result between $first and $last and result in (select unnest($results::json::integer[]))
),
said as (
    select run, item as seen_as, shown, text, criterion, verdict
    from replies join verdicts on verdicts.reply = replies.id
    where run in (select run from wanted union select baseline from wanted)
),
noted as (
    select batch_items.batch, batch_items.id, review_id, swapped, arg_max(note, notes.id) as note
    from notes
    join assignments using (review_id)
    join batch_items on batch_items.batch = assignments.batch and batch_items.position = assignments.item
    where assignments.batch in (select batch from wanted)
    group by all
)
select
    result, criterion, id, label, verdict, was, coalesce(wanted.item, ''), fields, seen_as,
    (select list(distinct criterion) from said where said.run = wanted.run),
    (
        select first(text order by list_contains(split(label, '/'), said.verdict), shown)
        from said where (said.run, said.seen_as, said.criterion) = (wanted.run, wanted.seen_as, wanted.criterion)
    ),
    (
        select first(text order by list_contains(split(label, '/'), said.verdict), shown)
        from said
        where was is not null
            and (said.run, said.seen_as, said.criterion) = (wanted.baseline, wanted.seen_as, wanted.criterion)
    ),
    (
        select first({'reasons': reasons, 'slices': slices})
        from batch_items where batch_items.batch = wanted.batch and batch_items.id = wanted.id
    ),
    (select list((note, swapped) order by review_id) from noted where noted.batch = wanted.batch and noted.id = wanted.id and note <> '')
from wanted left join items on items.hash = wanted.item
order by result, position;
