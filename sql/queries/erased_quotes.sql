-- What the causes of failed calls quote of the replies that are about to be erased,
select regexp_extract(problem, '(?s)".*"')
from replies
where problem like '%"%"%' and id in (from doomed_replies)
union
-- and what reviewers typed in place of a label, which may be about any item.
select unnest(regexp_extract_all(detail, 'label[^"\n]*(".*") is not', 1))
from alerts
where part = 'inbox' and exists (from doomed_drawn);
