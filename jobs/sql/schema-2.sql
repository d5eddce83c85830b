-- The first released schema. It never changes: a later one is a migration in a further file.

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
    left_out INTEGER NOT NULL DEFAULT 0,
    -- These five are NULL in a run of the command line.
    owner TEXT,
    -- 'batch', 'service' or 'session'.
    purpose TEXT,
    service TEXT,
    idempotency_key TEXT,
    request_hash TEXT
) STRICT;

CREATE UNIQUE INDEX runs_by_idempotency_key ON runs (owner, idempotency_key) WHERE idempotency_key IS NOT NULL;
CREATE INDEX runs_of_owner ON runs (owner) WHERE purpose = 'batch';
CREATE INDEX runs_unfinished ON runs (owner) WHERE total > completed + failed + cancelled;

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
    created_ms INTEGER,
    -- The caller's W3C traceparent.
    trace_parent TEXT,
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
    started_ms INTEGER,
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
    -- These four are JSON.
    artifacts TEXT,
    denied TEXT,
    result TEXT,
    pages TEXT,
    started_ms INTEGER,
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

-- Apart from `outcomes`, whose rows are large, so that failures are counted and found without reading results.
CREATE TABLE failures (
    run INTEGER NOT NULL,
    idx INTEGER NOT NULL,
    code TEXT NOT NULL,
    host TEXT NOT NULL,
    PRIMARY KEY (run, idx)
) STRICT, WITHOUT ROWID;

CREATE INDEX failures_by_cause ON failures (run, code, host);

CREATE VIEW records AS
SELECT idx, jobs.host, input, queue.state, status, coalesce(outcomes.attempts, queue.attempts) AS attempts, duration_ms,
    coalesce(outcomes.trace_id, queue.trace_id) AS trace_id, enqueued, error_code, error, artifacts, denied, result,
    pages, created_ms, coalesce(outcomes.started_ms, queue.started_ms) AS started_ms, finished_ms, run
FROM jobs LEFT JOIN outcomes USING (run, idx) LEFT JOIN queue USING (run, idx);

-- The calls of services, in the order in which they came.
CREATE TABLE calls (
    key INTEGER PRIMARY KEY,
    owner TEXT NOT NULL,
    run INTEGER NOT NULL,
    idx INTEGER NOT NULL
) STRICT;

CREATE INDEX calls_of_owner ON calls (owner);
CREATE INDEX calls_of_run ON calls (run, idx);

-- A row is never changed: an edit adds a version, and so does a removal, whose definition is NULL.
CREATE TABLE services (
    name TEXT NOT NULL,
    version INTEGER NOT NULL,
    owner TEXT NOT NULL,
    origin TEXT NOT NULL,
    saved_ms INTEGER NOT NULL,
    id TEXT,
    display_name TEXT,
    definition TEXT,
    program TEXT,
    PRIMARY KEY (name, version)
) STRICT;

CREATE VIEW current_services AS
SELECT * FROM services
WHERE version = (SELECT max(version) FROM services AS later WHERE later.name = services.name) AND definition IS NOT NULL;

CREATE TABLE keys (
    name TEXT PRIMARY KEY,
    role TEXT NOT NULL,
    sha256 BLOB NOT NULL,
    created_ms INTEGER NOT NULL
) STRICT;
