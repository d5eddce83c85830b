-- A released migration never changes: a later schema is a further file.

CREATE TABLE runs (
    key INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    name TEXT,
    script TEXT NOT NULL,
    created_ms INTEGER NOT NULL,
    changed_ms INTEGER NOT NULL,
    -- 0 until all of the input is stored, and again once pruning has begun.
    whole INTEGER NOT NULL DEFAULT 0,
    total INTEGER NOT NULL DEFAULT 0,
    completed INTEGER NOT NULL DEFAULT 0,
    failed INTEGER NOT NULL DEFAULT 0,
    cancelled INTEGER NOT NULL DEFAULT 0,
    -- Enqueued inputs that a crawl limit turned away.
    left_out INTEGER NOT NULL DEFAULT 0
) STRICT;

-- Apart from `runs`, whose row is rewritten by every commit.
CREATE TABLE specs (
    run INTEGER PRIMARY KEY,
    spec TEXT NOT NULL,
    -- Here and in `jobs`: where secrets were cut out of the JSON, if anywhere.
    cuts TEXT
) STRICT;

-- Each job has a row here, and one in either `queue` or `outcomes`.
CREATE TABLE jobs (
    run INTEGER NOT NULL,
    idx INTEGER NOT NULL,
    host TEXT NOT NULL,
    depth INTEGER NOT NULL,
    -- Why the row cannot run.
    defect TEXT,
    cuts TEXT,
    input TEXT NOT NULL,
    PRIMARY KEY (run, idx)
) STRICT;

CREATE TABLE queue (
    run INTEGER NOT NULL,
    idx INTEGER NOT NULL,
    host TEXT NOT NULL,
    -- 'ready', 'claimed', or 'waiting' until `due_ms`.
    state TEXT NOT NULL DEFAULT 'ready',
    due_ms INTEGER,
    -- The number of the latest attempt, which fences its report.
    attempts INTEGER NOT NULL DEFAULT 0,
    retries INTEGER NOT NULL DEFAULT 0,
    losses INTEGER NOT NULL DEFAULT 0,
    sign_ins INTEGER NOT NULL DEFAULT 0,
    trace_id TEXT,
    PRIMARY KEY (run, idx)
) STRICT, WITHOUT ROWID;

CREATE INDEX queue_ready ON queue (run, host, idx) WHERE state = 'ready';
CREATE INDEX queue_waiting ON queue (run, due_ms) WHERE state = 'waiting';

CREATE TABLE outcomes (
    run INTEGER NOT NULL,
    idx INTEGER NOT NULL,
    status TEXT NOT NULL,
    attempts INTEGER NOT NULL,
    finished_ms INTEGER NOT NULL,
    duration_ms INTEGER,
    trace_id TEXT,
    -- How many inputs the job enqueued, new or not.
    enqueued INTEGER NOT NULL,
    error_code TEXT,
    error TEXT,
    -- The rest is JSON.
    artifacts TEXT,
    denied TEXT,
    result TEXT,
    pages TEXT,
    PRIMARY KEY (run, idx)
) STRICT;

-- A fingerprint of each input of a crawl. It stays empty until a job enqueues.
CREATE TABLE seen (
    run INTEGER NOT NULL,
    fingerprint BLOB NOT NULL,
    idx INTEGER NOT NULL,
    PRIMARY KEY (run, fingerprint)
) STRICT, WITHOUT ROWID;

-- Hosts that answered with Retry-After.
CREATE TABLE holds (
    run INTEGER NOT NULL,
    host TEXT NOT NULL,
    until_ms INTEGER NOT NULL,
    PRIMARY KEY (run, host)
) STRICT, WITHOUT ROWID;
