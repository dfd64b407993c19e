-- The restarts take the place of the editions that runs and results had.
alter table runs drop column reader;

update results
set detail = json_merge_patch(detail, '{"rendering": null}')
where (detail ->> 'rendering') is not null;
