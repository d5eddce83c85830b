-- name: diff_add_row
-- This file is for the database of `diff-scratch.sql`.
INSERT OR IGNORE INTO rows VALUES (?1, ?2, ?3, ?4);

-- name: diff_add_job
INSERT OR IGNORE INTO jobs VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7);

-- name: diff_old_rows
SELECT row FROM rows NOT INDEXED WHERE side = 0;

-- name: diff_job_of_key
SELECT idx FROM rows JOIN jobs USING (side, job) WHERE side = ?1 AND key = ?2;

-- name: diff_doubt_empty
-- With ?1, a whole column is blank.
UPDATE jobs AS new SET completed = 0
WHERE side = 1 AND completed AND (?1 AND filled OR NOT filled AND EXISTS (
    SELECT 1 FROM jobs AS old
    WHERE old.side = 0 AND old.job = new.job AND old.completed AND (old.filled OR old.enqueues AND NOT new.enqueues)
))
RETURNING idx;

-- name: diff_drop_doubted
DELETE FROM rows WHERE side = 1 AND job IN (SELECT job FROM jobs WHERE side = 1 AND NOT completed);

-- name: diff_hides_pages
-- A job that may lead to others has failed. One that has never completed led nowhere before either.
SELECT 1 FROM jobs AS new LEFT JOIN jobs AS old ON old.side = 0 AND old.job = new.job
WHERE new.side = 1 AND NOT new.completed AND (old.enqueues OR old.job IS NULL AND new.is_found) LIMIT 1;

-- name: diff_reveals_pages
SELECT 1 FROM jobs AS new JOIN jobs AS old ON old.side = 0 AND old.job = new.job
WHERE new.side = 1 AND new.completed AND new.enqueues AND NOT old.completed LIMIT 1;

-- name: diff_has_lost_a_list
SELECT 1 FROM rows WHERE side = 0 AND job IN (SELECT job FROM jobs WHERE side = 1 AND NOT completed)
GROUP BY job HAVING count(*) > 1 LIMIT 1;

-- name: diff_new_rows
-- With whether its job had completed before, which is NULL for a job that is new.
SELECT new.key, old.row, new.row, new.job, earlier.completed, own.is_found
FROM rows AS new NOT INDEXED
LEFT JOIN rows AS old ON old.side = 0 AND old.key = new.key
LEFT JOIN jobs AS earlier ON old.key IS NULL AND earlier.side = 0 AND earlier.job = new.job
LEFT JOIN jobs AS own ON old.key IS NULL AND own.side = 1 AND own.job = new.job
WHERE new.side = 1 AND (old.row IS NOT new.row OR old.job IS NOT new.job);

-- name: diff_missing_rows
-- With whether its job has completed now, which is NULL for a job that was never reached.
SELECT old.key, old.row, later.completed, own.is_found, own.is_found OR own.enqueues
FROM rows AS old NOT INDEXED
LEFT JOIN jobs AS later ON later.side = 1 AND later.job = old.job
LEFT JOIN jobs AS own ON own.side = 0 AND own.job = old.job
WHERE old.side = 0 AND NOT EXISTS (SELECT 1 FROM rows AS new WHERE new.side = 1 AND new.key = old.key);

-- name: diff_jobs_to_keep
SELECT new.job, new.completed, new.filled, new.enqueues, new.is_found
FROM jobs AS new LEFT JOIN jobs AS old ON old.side = 0 AND old.job = new.job
WHERE new.side = 1 AND (
    old.job IS NULL
    OR new.completed AND (old.completed, old.filled, old.enqueues) != (1, new.filled, new.enqueues)
);

-- name: diff_jobs_to_forget
SELECT job FROM jobs AS old
WHERE side = 0 AND NOT EXISTS (SELECT 1 FROM jobs AS new WHERE new.side = 1 AND new.job = old.job);
