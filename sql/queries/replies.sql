-- In this order, a later row replaces an earlier one, and an answer replaces the lack of one.
select
    run, item, shown, verdict, if($with_text, text, ''), coalesce(verdicts.problem, replies.problem), model,
    finish_reason, response_id, fingerprint, input_tokens, output_tokens
from replies left join (from verdicts where reply >= (select min(id) from replies where run between $first and $last)) as verdicts
    on verdicts.reply = replies.id
where run between $first and $last and list_contains($runs, run)
order by verdict is not null, recorded_at;
