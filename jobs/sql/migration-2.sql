-- What a server needs: who asked for a run, when a job came and began, services and keys.

-- All five are NULL in a run of the command line.
ALTER TABLE runs ADD COLUMN owner TEXT;
-- 'batch', 'service' or 'session'.
ALTER TABLE runs ADD COLUMN purpose TEXT;
ALTER TABLE runs ADD COLUMN service TEXT;
ALTER TABLE runs ADD COLUMN idempotency_key TEXT;
ALTER TABLE runs ADD COLUMN request_hash TEXT;
CREATE UNIQUE INDEX runs_by_idempotency_key ON runs (owner, idempotency_key) WHERE idempotency_key IS NOT NULL;
CREATE INDEX runs_of_owner ON runs (owner) WHERE purpose = 'batch';
CREATE INDEX runs_unfinished ON runs (owner) WHERE total > completed + failed + cancelled;

ALTER TABLE jobs ADD COLUMN created_ms INTEGER;
-- The caller's W3C traceparent.
ALTER TABLE jobs ADD COLUMN trace_parent TEXT;
ALTER TABLE queue ADD COLUMN started_ms INTEGER;
ALTER TABLE outcomes ADD COLUMN started_ms INTEGER;

-- Apart from `outcomes`, whose rows are large, so that failures are counted and found without reading results.
CREATE TABLE failures (
    run INTEGER NOT NULL,
    idx INTEGER NOT NULL,
    code TEXT NOT NULL,
    host TEXT NOT NULL,
    PRIMARY KEY (run, idx)
) STRICT, WITHOUT ROWID;

CREATE INDEX failures_by_cause ON failures (run, code, host);

INSERT INTO failures
SELECT run, idx, coalesce(error_code, ''), host FROM outcomes JOIN jobs USING (run, idx) WHERE status = 'failed';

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
