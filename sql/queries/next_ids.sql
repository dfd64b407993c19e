select
    (select coalesce(max(id), 0) + 1 from results),
    (select coalesce(max(id), 0) + 1 from alerts),
    (select coalesce(max(id), 0) + 1 from messages),
    (select coalesce(max(id), 0) + 1 from batches),
    (select coalesce(max(id), 0) + 1 from labels);
