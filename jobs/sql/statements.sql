-- name: insert_run
INSERT INTO runs (id, name, script, created_ms, changed_ms, owner, purpose, service, idempotency_key, request_hash, turn)
VALUES (?1, ?2, ?3, ?4, ?4, ?5, ?6, ?7, ?8, ?9, ?10) RETURNING key;

-- name: insert_spec
REPLACE INTO specs (run, spec, cuts) VALUES (?1, ?2, ?3);

-- name: set_script
UPDATE runs SET script = ?2 WHERE key = ?1;

-- name: spec
SELECT spec, cuts FROM specs WHERE run = ?1;

-- name: runs
SELECT * FROM runs ORDER BY key DESC;

-- name: run
SELECT * FROM runs WHERE key = ?1;

-- name: find_run
SELECT * FROM runs WHERE ?1 IS NULL OR id = ?1 OR name = ?1 ORDER BY id IS ?1 DESC, key DESC LIMIT 1;

-- name: set_whole
UPDATE runs SET whole = ?2 WHERE key = ?1;

-- name: set_counts
UPDATE runs SET total = ?2, completed = ?3, failed = ?4, left_out = ?5, changed_ms = ?6, cancelled = ?7, unlisted = ?8,
    in_html = ?9, in_lightpanda = ?10, in_chromium = ?11, skipped = ?12,
    busy_ms = busy_ms + iif(total > completed + failed + cancelled, max(?6 - changed_ms, 0), 0)
WHERE key = ?1;

-- name: end_idleness
UPDATE runs SET changed_ms = ?2 WHERE key = ?1 AND total > completed + failed + cancelled;

-- name: namesakes
SELECT * FROM runs WHERE name = ?1 AND whole ORDER BY key DESC LIMIT ?2;

-- name: insert_job
INSERT INTO jobs (run, idx, host, depth, defect, cuts, input, created_ms, trace_parent)
VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9);

-- name: delete_job
DELETE FROM jobs WHERE run = ?1 AND idx = ?2;

-- name: insert_queued
INSERT INTO queue (run, idx, host, trace_id) VALUES (?1, ?2, ?3, substr(?4, 4, 32));

-- name: insert_call
INSERT INTO calls (owner, run, idx) VALUES (?1, ?2, ?3);

-- name: records
SELECT * FROM records WHERE run = ?1 ORDER BY idx;

-- name: failures_by_host
SELECT host, sum(status = 'failed') AS failures, count(*)
FROM jobs JOIN outcomes USING (run, idx)
WHERE run = ?1 GROUP BY host HAVING failures > 0;

-- name: requeue_failed
INSERT INTO queue (run, idx, host, attempts, trace_id)
SELECT run, idx, host, attempts, substr(trace_parent, 4, 32)
FROM outcomes JOIN jobs USING (run, idx) WHERE run = ?1 AND status = 'failed';

-- name: forget_failed
DELETE FROM outcomes WHERE run = ?1 AND status = 'failed';

-- name: forget_failures
DELETE FROM failures WHERE run = ?1;

-- name: insert_failure
INSERT INTO failures (run, idx, code, host) VALUES (?1, ?2, ?3, ?4);

-- name: take_from_queue
DELETE FROM queue WHERE run = ?1 AND idx IN (SELECT idx FROM queue WHERE run = ?1 AND idx BETWEEN ?2 AND ?3 LIMIT 2000)
RETURNING idx, host, state = 'claimed', attempts, trace_id, started_ms;

-- name: insert_cancelled
INSERT INTO outcomes (run, idx, status, attempts, trace_id, started_ms, finished_ms, enqueued, error)
VALUES (?1, ?2, 'cancelled', ?3, ?4, ?5, ?6, 0, 'the job was cancelled');

-- name: scan_ready
SELECT idx, host FROM queue WHERE run = ?1 AND idx >= ?2 AND +state = 'ready' ORDER BY idx;

-- name: first_ready_of_host
SELECT idx FROM queue INDEXED BY queue_ready
WHERE run = ?1 AND host = ?2 AND state = 'ready' AND idx < ?3 ORDER BY idx LIMIT 1;

-- name: due
SELECT idx, host, due_ms FROM queue INDEXED BY queue_waiting WHERE run = ?1 AND state = 'waiting' ORDER BY due_ms;

-- name: make_ready
UPDATE queue SET state = 'ready', due_ms = NULL WHERE run = ?1 AND idx = ?2;

-- name: claim
UPDATE queue SET state = 'claimed', attempts = attempts + 1, trace_id = coalesce(trace_id, ?3),
    started_ms = coalesce(started_ms, ?4)
WHERE run = ?1 AND idx = ?2;

-- name: claimed_job
SELECT queue.host, defect, cuts, input, attempts, retries, losses, sign_ins, trace_id, trace_parent, created_ms,
    started_ms, depth
FROM queue JOIN jobs USING (run, idx) WHERE run = ?1 AND idx = ?2;

-- name: left_claimed
SELECT idx, write FROM queue WHERE run = ?1 AND state = 'claimed';

-- name: set_write
UPDATE queue SET write = ?4 WHERE run = ?1 AND idx = ?2 AND attempts = ?3 AND state = 'claimed';

-- name: suspects
SELECT idx, host FROM queue WHERE run = ?1 AND losses >= ?2 AND state != 'claimed' ORDER BY idx;

-- name: give_back
UPDATE queue SET state = 'waiting', due_ms = ?4, attempts = ?5, retries = ?6, losses = ?7, sign_ins = ?8, write = NULL
WHERE run = ?1 AND idx = ?2 AND attempts = ?3 AND state = 'claimed';

-- name: dequeue
DELETE FROM queue WHERE run = ?1 AND idx = ?2 AND attempts = ?3 AND state = 'claimed';

-- name: insert_outcome
INSERT INTO outcomes (
    run, idx, status, attempts, finished_ms, duration_ms, trace_id, enqueued, error_code, error, artifacts, denied,
    result, pages, started_ms, final_url, engine, http_status, could_be_light
) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15, ?16, ?17, ?18, ?19);

-- name: hold
INSERT INTO holds (run, host, until_ms) VALUES (?1, ?2, ?3)
ON CONFLICT DO UPDATE SET until_ms = max(until_ms, excluded.until_ms);

-- name: holds
SELECT host, until_ms FROM holds WHERE run = ?1 AND until_ms > ?2;

-- name: has_seen_any
SELECT 1 FROM seen WHERE run = ?1 LIMIT 1;

-- name: inputs
SELECT idx, input FROM jobs WHERE run = ?1;

-- name: input_rows
SELECT input FROM jobs WHERE run = ?1 AND depth = 0 ORDER BY idx;

-- name: seen
SELECT idx FROM seen WHERE run = ?1 AND fingerprint = ?2;

-- name: see
INSERT OR IGNORE INTO seen (run, fingerprint, idx) VALUES (?1, ?2, ?3);

-- name: depth
SELECT depth FROM jobs WHERE run = ?1 AND idx = ?2;

-- name: lessen_depth
UPDATE jobs SET depth = ?3 WHERE run = ?1 AND idx = ?2 AND depth > ?3;

-- name: prune_outcomes
DELETE FROM outcomes WHERE run = ?1 AND idx IN (SELECT idx FROM outcomes WHERE run = ?1 LIMIT ?2);

-- name: prune_queue
DELETE FROM queue WHERE run = ?1 AND idx IN (SELECT idx FROM queue WHERE run = ?1 LIMIT ?2);

-- name: prune_jobs
DELETE FROM jobs WHERE run = ?1 AND idx IN (SELECT idx FROM jobs WHERE run = ?1 LIMIT ?2);

-- name: prune_seen
DELETE FROM seen WHERE run = ?1 AND fingerprint IN (SELECT fingerprint FROM seen WHERE run = ?1 LIMIT ?2);

-- name: prune_calls
DELETE FROM calls WHERE key IN (SELECT key FROM calls WHERE run = ?1 LIMIT ?2);

-- name: prune_failures
DELETE FROM failures WHERE run = ?1 AND idx IN (SELECT idx FROM failures WHERE run = ?1 LIMIT ?2);

-- name: prune_engine_notes
DELETE FROM engine_notes WHERE run = ?1;

-- name: prune_notices
DELETE FROM notices WHERE subject = (SELECT id FROM runs WHERE key = ?1);

-- name: prune_holds
DELETE FROM holds WHERE run = ?1;

-- name: prune_spec
DELETE FROM specs WHERE run = ?1;

-- name: prune_run
DELETE FROM runs WHERE key = ?1;
