-- What became of a job's own page. All three are NULL in earlier outcomes.
ALTER TABLE outcomes ADD COLUMN final_url TEXT;
-- JSON.
ALTER TABLE outcomes ADD COLUMN engine TEXT;
-- Only a status of 400 or more.
ALTER TABLE outcomes ADD COLUMN http_status INTEGER;

DROP VIEW records;

CREATE VIEW records AS
SELECT idx, jobs.host, input, queue.state, status, coalesce(outcomes.attempts, queue.attempts) AS attempts, duration_ms,
    coalesce(outcomes.trace_id, queue.trace_id) AS trace_id, enqueued, error_code, error, artifacts, denied, result,
    pages, final_url, engine, http_status, created_ms, coalesce(outcomes.started_ms, queue.started_ms) AS started_ms,
    finished_ms, run
FROM jobs LEFT JOIN outcomes USING (run, idx) LEFT JOIN queue USING (run, idx);

-- More spellings of an address now have one fingerprint. A crawl makes them anew from its jobs' inputs.
DELETE FROM seen;

-- A request of the running attempt that may change something on a site. It is stored before the request leaves.
ALTER TABLE queue ADD COLUMN write TEXT;

-- JSON. An earlier key has NULL, and keeps all of the server's secrets, profiles and files.
ALTER TABLE keys ADD COLUMN grants TEXT;
