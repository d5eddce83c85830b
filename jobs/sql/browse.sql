-- name: runs_with_queue
-- It hops from one run's part of the queue to the next, so it reads neither finished runs nor every job.
WITH RECURSIVE queued (run) AS (
    SELECT min(run) FROM queue
    UNION ALL
    SELECT (SELECT min(run) FROM queue WHERE run > queued.run) FROM queued WHERE run IS NOT NULL
)
SELECT runs.* FROM queued JOIN runs ON key = run;

-- name: count_claimed
-- Claims follow the rows' order, but for hosts that are held back.
SELECT count(*) FROM (SELECT state FROM queue WHERE run = ?1 LIMIT 5000) WHERE state = 'claimed';

-- name: oldest_waiting
SELECT created_ms FROM queue JOIN jobs USING (run, idx) WHERE run = ?1 AND +state != 'claimed' ORDER BY idx LIMIT 1;

-- name: run_by_id
SELECT * FROM runs WHERE id = ?1 AND whole;

-- name: recent_runs
SELECT * FROM runs
WHERE whole AND key < coalesce((SELECT key FROM runs WHERE id = ?1), 1e18)
    AND iif(purpose IN ('monitor', 'session'), purpose, 'batch') = ?3
ORDER BY key DESC LIMIT ?2;

-- name: batches_of_owner
SELECT * FROM runs WHERE purpose = 'batch' AND owner = ?1 AND whole ORDER BY key DESC LIMIT ?2;

-- name: run_by_idempotency_key
SELECT * FROM runs WHERE owner = ?1 AND idempotency_key = ?2;

-- name: unfinished_served
SELECT * FROM runs INDEXED BY runs_unfinished
WHERE total > completed + failed + cancelled AND owner IS NOT NULL AND whole ORDER BY key;

-- name: unfinished_of_owner
SELECT coalesce(sum(total - completed - failed - cancelled), 0) FROM runs INDEXED BY runs_unfinished
WHERE total > completed + failed + cancelled AND owner = ?1 AND whole;

-- name: record
SELECT * FROM records WHERE run = ?1 AND idx = ?2;

-- name: queue_position
SELECT count(*) FROM (SELECT 1 FROM queue WHERE run = ?1 AND idx <= ?2 AND +state != 'claimed' LIMIT 100000);

-- name: call_key
SELECT key FROM calls WHERE run = ?1 AND idx = ?2;

-- name: calls
SELECT run, idx FROM calls WHERE key < ?1 ORDER BY key DESC LIMIT ?2;

-- name: calls_of_owner
SELECT run, idx FROM calls WHERE key < ?1 AND owner = ?3 ORDER BY key DESC LIMIT ?2;

-- name: latest_outcome
SELECT idx FROM outcomes WHERE run = ?1 ORDER BY idx DESC LIMIT 1;

-- name: first_failure
SELECT idx FROM failures WHERE run = ?1 ORDER BY idx LIMIT 1;

-- name: causes
SELECT code, host, count(*) AS jobs, min(idx) FROM failures INDEXED BY failures_by_cause
WHERE run = ?1 GROUP BY code, host ORDER BY jobs DESC LIMIT 50;

-- name: latest_completed
SELECT * FROM records WHERE run = ?1 AND idx IN (
    SELECT idx FROM (SELECT idx, status FROM outcomes WHERE run = ?1 ORDER BY idx DESC LIMIT 5000)
    WHERE status = 'completed' LIMIT ?2
);

-- name: with_status
SELECT idx FROM records
WHERE run = ?1 AND idx >= ?2 AND idx < ?3 AND (?4 IS NULL OR coalesce(status, iif(state = 'claimed', 'running', 'queued')) = ?4)
ORDER BY idx;

-- name: with_cause
SELECT idx FROM failures
WHERE run = ?1 AND idx >= ?2 AND idx < ?3 AND (?4 IS NULL OR +code = ?4) AND (?5 IS NULL OR +host = ?5) ORDER BY idx;

-- name: texts_of_inputs
SELECT idx, input, NULL FROM jobs WHERE run = ?1 AND idx >= ?2 AND idx < ?3;

-- name: texts_of_outcomes
SELECT idx, result, error FROM outcomes WHERE run = ?1 AND idx >= ?2 AND idx < ?3;
