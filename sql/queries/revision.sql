-- The revision counts the writes that change any judge's history.
select
    (select coalesce(max(value), '0')::integer from settings where key = 'revision'),
    (select coalesce(max(id), 0) + 1 from results),
    (select coalesce(max(id), 0) + 1 from alerts),
    (select coalesce(max(id), 0) + 1 from messages),
    (select coalesce(max(id), 0) + 1 from batches),
    (select coalesce(max(id), 0) + 1 from labels);
