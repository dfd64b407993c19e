alter table labels add column saved_at timestamp;
