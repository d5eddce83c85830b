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
