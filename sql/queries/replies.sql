-- In this order, a later row replaces an earlier one, and an answer replaces the lack of one.
select
    run, item, shown, verdict, if($with_text, text, ''), problem, model, finish_reason, response_id,
    fingerprint, input_tokens, output_tokens
from replies
where run between $first and $last and list_contains($runs, run)
order by verdict is not null, recorded_at;
