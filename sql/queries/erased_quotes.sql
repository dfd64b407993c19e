-- What the causes of failed calls quote of the replies that are about to be erased.
select distinct regexp_extract(problem, '(?s)".*"')
from (select id as reply, problem from replies union all select reply, problem from verdicts)
where problem like '%"%"%' and reply in (from doomed_replies);
