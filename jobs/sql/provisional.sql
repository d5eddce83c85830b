-- name: count_ready_of_host
SELECT count(*) FROM (
    SELECT 1 FROM queue INDEXED BY queue_ready WHERE run = ?1 AND host = ?2 AND state = 'ready' LIMIT ?3
);

-- name: set_provisional
UPDATE queue SET state = 'provisional' WHERE run = ?1 AND idx = ?2 AND attempts = ?3 AND state = 'claimed';

-- name: rerun_provisional
UPDATE queue SET state = 'waiting', due_ms = ?3 WHERE run = ?1 AND idx = ?2 AND +state = 'provisional';

-- name: rerun_all_provisional
UPDATE queue INDEXED BY queue_provisional SET state = 'waiting', due_ms = ?2 WHERE run = ?1 AND state = 'provisional';

-- name: dequeue_provisional
DELETE FROM queue WHERE run = ?1 AND idx = ?2;

-- name: set_tentative
UPDATE queue SET tentative = ?3 WHERE run = ?1 AND idx = ?2;

-- name: defer
UPDATE queue SET state = 'deferred', attempts = attempts - 1 WHERE run = ?1 AND idx = ?2;

-- name: confirm
UPDATE queue
SET tentative = NULL, due_ms = iif(state = 'deferred', 0, due_ms), state = iif(state = 'deferred', 'waiting', state)
WHERE run = ?1 AND idx = ?2;

-- name: set_depth
UPDATE jobs SET depth = ?3 WHERE run = ?1 AND idx = ?2;

-- name: unsee_tentative
DELETE FROM seen WHERE run = ?1
    AND fingerprint IN (SELECT tentative FROM queue INDEXED BY queue_tentative WHERE run = ?1 AND tentative IS NOT NULL);

-- name: delete_tentative_jobs
DELETE FROM jobs WHERE run = ?1
    AND idx IN (SELECT idx FROM queue INDEXED BY queue_tentative WHERE run = ?1 AND tentative IS NOT NULL);

-- name: dequeue_tentative
DELETE FROM queue INDEXED BY queue_tentative WHERE run = ?1 AND tentative IS NOT NULL
RETURNING idx, host, state = 'claimed';

-- name: note_engine
INSERT OR IGNORE INTO engine_notes (run, host, engine, why) VALUES (?1, ?2, ?3, ?4);

-- name: engine_notes
SELECT host, engine, why FROM engine_notes WHERE run = ?1 ORDER BY host, engine LIMIT ?2;
