-- Columns that queries filter or sort on stand alone; the rest of each record is JSON in `detail`.

create table migrations (number integer not null, name varchar not null, applied_at timestamp not null);

-- The last valid Slack settings (names of variables, never secrets), the suites that data passed, and the like.
create table settings (key varchar not null, value varchar not null, recorded_at timestamp not null);

-- A row each time that a judge's current version changes, also when it goes back to an earlier one.
create table versions (
    id integer not null,
    judge varchar not null,
    version varchar not null,
    since date not null,
    definition varchar not null,
    recorded_at timestamp not null
);

-- A row each time that a judge's golden set changes.
create table golden_sets (
    id integer not null,
    judge varchar not null,
    version varchar not null,
    since date not null,
    items integer not null,
    recorded_at timestamp not null
);

create table golden_items (version varchar not null, position integer not null, detail varchar not null);

-- `purpose` is a kind of series, or for a run made on behalf of a `parent`: baseline, a probe or a trial.
create table runs (
    id bigint not null,
    judge varchar not null,
    version varchar not null,
    purpose varchar not null,
    date date not null,
    parent bigint,
    recorded_at timestamp not null
);

-- `verdict` is null where no answer came.
create table replies (
    run bigint not null,
    item varchar not null,
    shown varchar not null,
    verdict varchar,
    text varchar not null,
    problem varchar,
    model varchar,
    finish_reason varchar,
    response_id varchar,
    fingerprint varchar,
    input_tokens bigint not null,
    output_tokens bigint not null,
    seconds double not null,
    recorded_at timestamp not null
);

-- A later result for the same batch supersedes an earlier one. `kappa` is null if it is inconclusive.
create table results (
    id integer not null,
    judge varchar not null,
    version varchar not null,
    kind varchar not null,
    period varchar not null,
    date date not null,
    cycle boolean not null,
    run bigint,
    resumable boolean not null,
    batch integer,
    golden_version varchar,
    n integer not null,
    kappa double,
    kappa_low double,
    kappa_high double,
    level varchar,
    tokens bigint not null,
    detail varchar not null,
    mistakes varchar not null,
    recorded_at timestamp not null
);

-- A person accepted the judge as it is: its baseline starts again with the runs after this one.
create table baseline_resets (
    judge varchar not null,
    version varchar not null,
    after_run bigint not null,
    recorded_at timestamp not null
);

-- An alert is closed once it is resolved and whoever heard of it has been told.
create table alerts (
    id integer not null,
    judge varchar not null,
    closed boolean not null,
    detail varchar not null,
    recorded_at timestamp not null
);

-- `thread` is the message that this one follows up; `channel` and `ts` are Slack's name for this one.
create table outbox (
    id integer not null,
    judge varchar not null,
    thread integer,
    detail varchar not null,
    sent boolean not null,
    channel varchar,
    ts varchar,
    error varchar,
    recorded_at timestamp not null
);

create table batches (
    id integer not null,
    judge varchar not null,
    detail varchar not null,
    recorded_at timestamp not null
);

create table batch_items (
    batch integer not null,
    position integer not null,
    id varchar not null,
    content varchar not null,
    verdict varchar not null,
    fields varchar not null
);

create table assignments (
    review_id varchar not null,
    batch integer not null,
    item integer not null,
    reviewer varchar not null,
    swapped boolean not null,
    adjudicates boolean not null
);

-- The latest label for a review id stands. Pairs are mapped back to A and B; null is "can't tell".
create table labels (
    id integer not null,
    review_id varchar not null,
    label varchar,
    note varchar not null,
    rubric varchar not null,
    recorded_at timestamp not null
);

create table label_files (hash varchar not null, name varchar not null, recorded_at timestamp not null);
