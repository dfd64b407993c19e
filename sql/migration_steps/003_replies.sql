-- What a judge said in the runs that founded its baseline, and in its last.
select distinct text, shown, criterion, verdict, finish_reason
from replies join verdicts on verdicts.reply = replies.id
where run in (select id from runs where id in ($baseline, $run) or parent = $baseline)
    and text <> '' and coalesce(problem, 'no verdict in') like 'no verdict in%';
