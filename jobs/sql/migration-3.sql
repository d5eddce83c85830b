-- What became of a job's own page. All three are NULL in earlier outcomes.
ALTER TABLE outcomes ADD COLUMN final_url TEXT;
-- JSON.
ALTER TABLE outcomes ADD COLUMN engine TEXT;
-- Only a status of 400 or more.
ALTER TABLE outcomes ADD COLUMN http_status INTEGER;

-- 1 if it ran in Chromium, though its script only read.
ALTER TABLE outcomes ADD COLUMN could_be_light INTEGER;
-- Set while only a provisional result has enqueued the job, to its fingerprint in `seen`.
ALTER TABLE queue ADD COLUMN tentative BLOB;

DROP VIEW records;

CREATE VIEW records AS
SELECT idx, jobs.host, input, queue.state, status, coalesce(outcomes.attempts, queue.attempts) AS attempts, duration_ms,
    coalesce(outcomes.trace_id, queue.trace_id) AS trace_id, enqueued, error_code, error, artifacts, denied, result,
    pages, final_url, engine, http_status, created_ms, coalesce(outcomes.started_ms, queue.started_ms) AS started_ms,
    finished_ms, could_be_light, depth, run
FROM jobs LEFT JOIN outcomes USING (run, idx) LEFT JOIN queue USING (run, idx)
WHERE tentative IS NULL;

-- More spellings of an address now have one fingerprint. A crawl makes them anew from its jobs' inputs.
DELETE FROM seen;

-- A request of the running attempt that may change something on a site. It is stored before the request leaves.
ALTER TABLE queue ADD COLUMN write TEXT;

-- JSON. An earlier key has NULL, and keeps all of the server's secrets, profiles and files.
ALTER TABLE keys ADD COLUMN grants TEXT;

-- Indexes that `total` leaves out: those of tentative jobs, and of jobs that were dropped.
ALTER TABLE runs ADD COLUMN unlisted INTEGER NOT NULL DEFAULT 0;
-- JSON: the links that were not followed, by the reason.
ALTER TABLE runs ADD COLUMN skipped TEXT;
-- Completed jobs, by engine.
ALTER TABLE runs ADD COLUMN in_html INTEGER NOT NULL DEFAULT 0;
ALTER TABLE runs ADD COLUMN in_lightpanda INTEGER NOT NULL DEFAULT 0;
ALTER TABLE runs ADD COLUMN in_chromium INTEGER NOT NULL DEFAULT 0;

-- Two more states: 'provisional' while a light engine's result awaits its proof, and 'deferred' for a tentative job
-- that needs Chromium.
CREATE INDEX queue_provisional ON queue (run) WHERE state = 'provisional';
CREATE INDEX queue_tentative ON queue (run) WHERE tentative IS NOT NULL;

CREATE TABLE engine_notes (
    run INTEGER NOT NULL,
    host TEXT NOT NULL,
    engine TEXT NOT NULL,
    why TEXT NOT NULL,
    PRIMARY KEY (run, host, engine)
) STRICT, WITHOUT ROWID;

-- The time for which it has had jobs to do and a process to do them.
ALTER TABLE runs ADD COLUMN busy_ms INTEGER NOT NULL DEFAULT 0;
UPDATE runs SET busy_ms = max(changed_ms - created_ms, 0);
-- Set if its purpose is 'monitor'.
ALTER TABLE runs ADD COLUMN turn INTEGER;
CREATE INDEX runs_of_turn ON runs (turn) WHERE turn IS NOT NULL;

CREATE TABLE monitors (
    key INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL UNIQUE,
    owner TEXT NOT NULL,
    -- The folder of the settings file that has it, if one does.
    folder TEXT,
    -- Rises when its stored rows no longer compare with what it will give.
    edition INTEGER NOT NULL DEFAULT 0,
    has_baseline INTEGER NOT NULL DEFAULT 0,
    paused INTEGER NOT NULL,
    due_ms INTEGER NOT NULL,
    -- A turn was asked for, outside its schedule.
    asked INTEGER NOT NULL DEFAULT 0,
    -- These three are as of its last turn.
    failure TEXT,
    duration_ms INTEGER,
    success_ms INTEGER,
    -- It may be large, so it comes last.
    definition TEXT NOT NULL
) STRICT;

CREATE TABLE turns (
    key INTEGER PRIMARY KEY AUTOINCREMENT,
    monitor INTEGER NOT NULL,
    edition INTEGER NOT NULL,
    due_ms INTEGER NOT NULL,
    started_ms INTEGER NOT NULL,
    ended_ms INTEGER,
    failure TEXT,
    changes INTEGER NOT NULL DEFAULT 0
) STRICT;

CREATE INDEX turns_of_monitor ON turns (monitor);
CREATE UNIQUE INDEX turns_open ON turns (monitor) WHERE ended_ms IS NULL;

-- The last good value of each row, and what is known of the job that gave it. `diff-scratch.sql` has their like.
CREATE TABLE baseline_rows (
    monitor INTEGER NOT NULL,
    key TEXT NOT NULL,
    job BLOB NOT NULL,
    row TEXT NOT NULL,
    PRIMARY KEY (monitor, key)
) STRICT;

CREATE TABLE baseline_jobs (
    monitor INTEGER NOT NULL,
    job BLOB NOT NULL,
    completed INTEGER NOT NULL,
    filled INTEGER NOT NULL,
    enqueues INTEGER NOT NULL,
    is_found INTEGER NOT NULL,
    PRIMARY KEY (monitor, job)
) STRICT, WITHOUT ROWID;

CREATE TABLE changes (
    key INTEGER PRIMARY KEY AUTOINCREMENT,
    monitor INTEGER NOT NULL,
    at_ms INTEGER NOT NULL,
    change TEXT NOT NULL
) STRICT;

CREATE INDEX changes_of_monitor ON changes (monitor);

-- Those that no receiver has taken yet.
CREATE TABLE notices (
    key INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL,
    -- A run's id, or `monitor` and a key.
    subject TEXT NOT NULL,
    url TEXT NOT NULL,
    -- The server's own user named the address, so its policy is not asked.
    is_trusted INTEGER NOT NULL,
    -- NULL until its run has ended.
    body TEXT,
    created_ms INTEGER NOT NULL,
    due_ms INTEGER NOT NULL,
    tries INTEGER NOT NULL DEFAULT 0,
    error TEXT,
    -- The receiver refused this notice itself, so later ones do not wait for it.
    is_refused INTEGER NOT NULL DEFAULT 0
) STRICT;

CREATE INDEX notices_in_order ON notices (subject, url, is_refused);
