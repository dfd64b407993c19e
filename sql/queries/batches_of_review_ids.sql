select id, judge from batches
where folder in (
    select folder from assignments join batches on batches.id = batch
    where split_part(review_id, '/', 1) in (select unnest($ids::json::varchar[]))
);
