create or replace view validation_results as
select
    nullif(judge, '') as judge, suite, subject, date, validations.success as passed,
    unnest(
        from_json(
            expectations,
            '[{"expectation": "varchar", "checks": "varchar", "success": "boolean", "unexpected": "integer"}]'
        ),
        recursive := true
    )
from validations
order by id;
