select * from alerts where judge = coalesce($judge, judge) and ($closed_too or not closed) order by id;
