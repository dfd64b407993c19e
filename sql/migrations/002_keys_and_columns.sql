-- Tables get keys, and what is filtered, joined or trended gets a column. `criterion` is '' for a judge
-- with one scale. What needs an item's hash is carried over by store/format_2.py, which drops the old tables.

drop view if exists kappa_trend;
drop view if exists measure_trend;
drop view if exists standing_results;

alter table migrations rename to old_migrations;
alter table settings rename to old_settings;
alter table versions rename to old_versions;
alter table golden_sets rename to old_golden_sets;
alter table golden_items rename to old_golden_items;
alter table runs rename to old_runs;
alter table replies rename to old_replies;
alter table results rename to old_results;
alter table baseline_resets rename to old_baseline_resets;
alter table alerts rename to old_alerts;
alter table outbox rename to old_outbox;
alter table batches rename to old_batches;
alter table batch_items rename to old_batch_items;
alter table assignments rename to old_assignments;
alter table labels rename to old_labels;
alter table label_files rename to old_label_files;

create table migrations (number integer primary key, name varchar not null, applied_at timestamp not null);
insert into migrations from old_migrations;

-- The last valid Slack settings (names of variables, never secrets), the suites that data passed, and the like.
create table settings (key varchar primary key, value varchar not null);
insert into settings select key, arg_max(value, rowid) from old_settings group by key;

-- A row each time that a judge's current version changes, also when it goes back to an earlier one.
create table versions (
    id integer primary key,
    judge varchar not null,
    version varchar not null,
    since date not null,
    definition varchar not null,
    recorded_at timestamp not null
);

-- The one place where an item's text stands. A pointer to it is null once it is erased.
create table items (hash varchar primary key, fields varchar not null);

-- Items that are never to be drawn or judged again. `judge` is '' for all judges, and `content` if unknown.
create table forgotten (judge varchar, id varchar, content varchar, primary key (judge, id, content));

-- A row each time that a judge's golden set changes.
create table golden_sets (
    id integer primary key,
    judge varchar not null,
    version varchar not null,
    since date not null,
    items integer not null,
    recorded_at timestamp not null
);
insert into golden_sets from old_golden_sets;

-- `marks` are the fields that are hidden from judges, such as the split and the writer's name.
-- `labelled` is JSON: by criterion, the final label and the raters' votes.
create table golden_items (
    version varchar,
    position integer,
    id varchar not null,
    item varchar,
    marks varchar not null,
    labelled varchar not null,
    primary key (version, position)
);

-- The label that `golden add` last wrote for an item, to tell it from one that the team gave.
create table golden_additions (
    judge varchar,
    content varchar,
    criterion varchar,
    label varchar not null,
    primary key (judge, content, criterion)
);

-- `purpose` is a kind of series, or for a run made on behalf of a `parent`: baseline, a probe or a trial.
-- `reader` is the edition of the reader that its replies were read by.
create table runs (
    id bigint primary key,
    judge varchar not null,
    version varchar not null,
    purpose varchar not null,
    date date not null,
    parent bigint,
    reader integer not null,
    recorded_at timestamp not null
);
insert into runs by name select *, 1 as reader from old_runs;

-- One call. `item` is the hash of what the judge saw. `problem` says why it has no verdicts, or an invalid one.
create table replies (
    id bigint primary key,
    run bigint not null,
    item varchar not null,
    shown varchar not null,
    text varchar not null,
    problem varchar,
    model varchar,
    finish_reason varchar,
    response_id varchar,
    fingerprint varchar,
    input_tokens bigint not null,
    output_tokens bigint not null,
    cost double,
    seconds double not null,
    recorded_at timestamp not null
);
insert into replies by name
select rowid + 1 as id, * exclude (verdict) from old_replies;

create table verdicts (reply bigint, criterion varchar, verdict varchar not null, primary key (reply, criterion));
insert into verdicts select rowid + 1, '', verdict from old_replies where verdict is not null;

-- A later result for the same batch and criterion supersedes an earlier one. `kappa` is null if it is inconclusive.
-- `criteria` is how many were measured together.
-- `scale`, `tally`, `notes`, `changes` and `detail`, which holds what is particular to its kind, are JSON.
create table results (
    id integer primary key,
    judge varchar not null,
    criterion varchar not null default '',
    criteria integer not null default 1,
    version varchar not null,
    kind varchar not null,
    period varchar not null,
    date date not null,
    cycle boolean not null,
    level varchar,
    n integer not null,
    invalid integer not null,
    missing integer not null,
    kappa double,
    kappa_low double,
    kappa_high double,
    plain_kappa double,
    agreement double,
    reason varchar,
    run bigint,
    resumable boolean,
    golden_version varchar,
    input_tokens bigint,
    output_tokens bigint,
    baseline bigint,
    batch integer,
    scale varchar not null,
    tally varchar not null,
    notes varchar not null,
    changes varchar not null,
    detail varchar not null,
    recorded_at timestamp not null
);
insert into results by name
select
    id, judge, version, kind, period, date, cycle, level, n, kappa, kappa_low, kappa_high,
    run, resumable, golden_version, batch, recorded_at,
    unnest(from_json(old.detail, '{
        "invalid": "integer", "missing": "integer", "plain_kappa": "double", "agreement": "double",
        "reason": "varchar", "input_tokens": "bigint", "output_tokens": "bigint", "baseline": "bigint",
        "scale": "json", "tally": "json", "notes": "json", "changes": "json"
    }')),
    to_json(from_json(old.detail, '{
        "models": "json", "drift": "json", "declining": "json", "new_models": "json",
        "comparison": "json", "decision": "json"
    }')) as detail
from old_results as old;

create table measures (
    result integer,
    name varchar,
    position integer not null,
    value double,
    low double,
    high double,
    n integer not null,
    flagged boolean not null,
    reason varchar,
    parts varchar not null,
    primary key (result, name)
);
insert into measures by name
select
    old_results.id as result, measure.key as name, measure.id as position,
    unnest(from_json(measure.value, '{
        "value": "double", "low": "double", "high": "double", "n": "integer", "flagged": "boolean",
        "reason": "varchar", "parts": "json"
    }'))
from old_results, json_each(detail -> 'measures') as measure;

-- `seen_as` finds the judge's replies about it. `was` is set if the baseline had it right.
create table mistakes (
    result integer,
    position integer,
    id varchar not null,
    item varchar,
    seen_as varchar,
    label varchar not null,
    verdict varchar not null,
    was varchar,
    primary key (result, position)
);

-- A person accepted the judge as it is: its baseline starts again with the runs after this one.
create table baseline_resets (
    id integer primary key,
    judge varchar not null,
    version varchar not null,
    after_run bigint not null,
    recorded_at timestamp not null
);
insert into baseline_resets select rowid + 1, * from old_baseline_resets;

-- An alert is closed once it is resolved and whoever heard of it has been told.
-- `part`, `kind` and `file` say what it is about; `thread` is the message that first told of it.
create table alerts (
    id integer primary key,
    judge varchar not null,
    criterion varchar not null default '',
    rule varchar not null,
    part varchar not null,
    kind varchar,
    file varchar not null,
    subject varchar not null default '',
    version varchar,
    level varchar,
    detail varchar not null,
    opened date not null,
    resolved date,
    resolution varchar,
    notified date,
    thread integer,
    closed boolean not null,
    reminders integer not null default 0,
    silenced_until date,
    silence_reason varchar,
    recalibrated boolean not null,
    recorded_at timestamp not null
);
insert into alerts by name
select
    * exclude (scope),
    case
        when scope in ('canary', 'spot_check', 'recalibration', 'expert_review') then 'cycle'
        when scope like 'inbox%' then 'inbox'
        when scope like '%labels' then 'labels'
        else scope
    end as part,
    case
        when part = 'cycle' then scope
        when scope in ('spot-check labels', 'traffic') then 'spot_check'
        when scope = 'expert review labels' then 'expert_review'
    end as kind,
    if(part = 'inbox', scope[7:], '') as file
from (
    select id, judge, closed, recorded_at, unnest(from_json(old.detail, '{
        "rule": "varchar", "scope": "varchar", "version": "varchar", "level": "varchar", "detail": "varchar",
        "opened": "date", "resolved": "date", "resolution": "varchar", "notified": "date", "thread": "integer",
        "silenced_until": "date", "silence_reason": "varchar", "recalibrated": "boolean"
    }'))
    from old_alerts as old
);

-- `event` is JSON that each channel renders in its own way. `thread` is the message that this one follows up.
create table messages (
    id integer primary key,
    judge varchar not null,
    thread integer,
    event varchar not null,
    recorded_at timestamp not null
);

-- `place` and `stamp` are the channel's name for the message, once it has it.
create table deliveries (
    message integer,
    channel varchar,
    sent boolean not null,
    place varchar,
    stamp varchar,
    error varchar,
    primary key (message, channel)
);
insert into deliveries select id, 'slack', sent, channel, ts, error from old_outbox;

-- `questions` are its criteria, each with its scale, its own rubric and its verdicts in the traffic.
create table batches (
    id integer primary key,
    judge varchar not null,
    version varchar not null,
    kind varchar not null,
    period varchar not null,
    date date not null,
    due date not null,
    folder varchar not null,
    rubric varchar not null,
    reminded date,
    split_on date,
    scored_through integer,
    questions json not null,
    shown json not null,
    notes json not null,
    recorded_at timestamp not null
);
insert into batches by name
select id, judge, recorded_at, unnest(from_json(detail, '{
    "version": "varchar", "kind": "varchar", "period": "varchar", "date": "date", "due": "date",
    "folder": "varchar", "rubric": "varchar", "reminded": "date", "scored_through": "integer",
    "shown": "json", "notes": "json"
}')), to_json([{name: '', scale: detail -> 'scale', rubric: '', traffic: detail -> 'traffic'}]) as questions
from old_batches;

-- `content` is the hash that finds the same item in another file. `slices` is JSON, as are `verdicts` and
-- the judge's `reasons`, which are by criterion.
create table batch_items (
    batch integer,
    position integer,
    id varchar not null,
    content varchar not null,
    item varchar,
    marks varchar not null,
    verdicts varchar not null,
    chance double not null default 1,
    slices varchar not null default '[]',
    reasons varchar not null default '{}',
    primary key (batch, position)
);

create table assignments (
    review_id varchar,
    batch integer,
    item integer not null,
    reviewer varchar not null,
    swapped boolean not null,
    adjudicates boolean not null,
    criterion varchar default '',
    elsewhere boolean not null default false,
    primary key (review_id, batch, item, criterion)
);
insert into assignments by name from old_assignments;

-- The latest label for a review id and criterion stands. Pairs are mapped back to A and B; null is "can't tell".
create table labels (
    id integer primary key,
    review_id varchar not null,
    criterion varchar not null default '',
    label varchar,
    rubric varchar not null,
    saved_at timestamp,
    recorded_at timestamp not null
);
insert into labels by name select * exclude (note) from old_labels;

-- The latest for a review id stands, whether or not its item has a label. An empty one was deleted.
create table notes (id integer primary key, review_id varchar not null, note varchar not null, saved_at timestamp);
insert into notes by name select id, review_id, note from old_labels
where review_id in (select review_id from old_labels where note <> '');

-- Labels that were imported by an item's own id, for items that no batch has.
create table outside_labels (
    judge varchar,
    id varchar,
    criterion varchar,
    rater varchar,
    label varchar,
    period varchar,
    primary key (judge, id, criterion, rater, period)
);

create table label_files (hash varchar primary key, name varchar not null, recorded_at timestamp not null);
insert into label_files from old_label_files;
