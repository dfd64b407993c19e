-- In this order, a later row replaces an earlier one, and an answer replaces the lack of one.
select
    run, item, shown, criteria, verdicts, if($with_text, text, ''), problem, model,
    finish_reason, response_id, fingerprint, input_tokens, output_tokens, cost, code, coalesce(length, 0)
from replies
left join (
    select reply, list(criterion) as criteria, list(verdict) as verdicts
    from verdicts
    where reply in (select id from replies where run between $first and $last and list_contains($runs, run))
        and reply >= (select min(id) from replies where run between $first and $last)
    group by reply
) on reply = replies.id
where run between $first and $last and list_contains($runs, run)
order by verdicts is not null, recorded_at;
