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
    finished_ms, could_be_light, run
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
