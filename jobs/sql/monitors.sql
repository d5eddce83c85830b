-- name: monitors
SELECT * FROM monitors WHERE ?1 IS NULL OR owner = ?1 ORDER BY name;

-- name: monitor_named
SELECT * FROM monitors WHERE name = ?1;

-- name: monitor
SELECT * FROM monitors WHERE key = ?1;

-- name: count_monitors
SELECT count(*) FROM monitors;

-- name: monitor_gauges
SELECT name, failure IS NULL, duration_ms, success_ms FROM monitors WHERE NOT paused AND duration_ms IS NOT NULL;

-- name: save_monitor
INSERT INTO monitors (name, owner, folder, definition, paused, due_ms) VALUES (?1, ?2, ?3, ?4, ?5, ?6)
ON CONFLICT (name) DO UPDATE SET folder = ?3, definition = ?4, paused = ?5, due_ms = iif(?7, ?6, due_ms)
RETURNING key;

-- name: next_edition
UPDATE monitors SET edition = edition + 1, has_baseline = 0 WHERE key = ?1;

-- name: pause_monitor
UPDATE monitors SET paused = ?2 WHERE key = ?1;

-- name: ask_for_turn
UPDATE monitors SET asked = 1 WHERE key = ?1;

-- name: remove_monitor
DELETE FROM monitors WHERE key = ?1;

-- name: due_monitors
-- One whose turn was cut short is due too.
SELECT key, owner, iif(asked OR key IN (SELECT monitor FROM turns INDEXED BY turns_open WHERE ended_ms IS NULL), 0, due_ms) AS due
FROM monitors WHERE due = 0 OR NOT paused AND due <= ?1 ORDER BY due_ms;

-- name: reschedule
UPDATE monitors SET due_ms = ?2, asked = 0 WHERE key = ?1;

-- name: begin_turn
INSERT INTO turns (monitor, edition, due_ms, started_ms) VALUES (?1, ?2, ?3, ?4);

-- name: open_turn
SELECT * FROM turns INDEXED BY turns_open WHERE monitor = ?1 AND ended_ms IS NULL;

-- name: turns
SELECT * FROM turns WHERE monitor = ?1 ORDER BY key DESC LIMIT ?2;

-- name: old_turns
SELECT * FROM turns WHERE monitor = ?1 ORDER BY key DESC LIMIT 100 OFFSET ?2;

-- name: orphaned_turns
SELECT * FROM turns WHERE monitor NOT IN (SELECT key FROM monitors) LIMIT 100;

-- name: runs_of_turn
SELECT * FROM runs WHERE turn = ?1 ORDER BY key;

-- name: end_turn
UPDATE turns SET ended_ms = ?2, failure = ?3, changes = ?4 WHERE key = ?1 AND ended_ms IS NULL;

-- name: judge_monitor
UPDATE monitors SET failure = ?3, duration_ms = ?4, success_ms = iif(?3 IS NULL, ?2, success_ms),
    has_baseline = has_baseline OR ?5
WHERE key = ?1;

-- name: remove_turn
DELETE FROM turns WHERE key = ?1;

-- name: add_change
INSERT INTO changes (monitor, at_ms, change) VALUES (?1, ?2, ?3);

-- name: changes
SELECT key, at_ms, change FROM changes WHERE monitor = ?1 AND key < coalesce(?2, 1e18) ORDER BY key DESC LIMIT ?3;

-- name: trim_changes
DELETE FROM changes
WHERE monitor = ?1 AND key <= (SELECT key FROM changes WHERE monitor = ?1 ORDER BY key DESC LIMIT 1 OFFSET ?2);

-- name: baseline_rows
SELECT key, job, row FROM baseline_rows WHERE monitor = ?1;

-- name: baseline_jobs
SELECT job, NULL, completed, filled, enqueues, is_found FROM baseline_jobs WHERE monitor = ?1;

-- name: keep_row
REPLACE INTO baseline_rows VALUES (?1, ?2, ?3, ?4);

-- name: forget_row
DELETE FROM baseline_rows WHERE monitor = ?1 AND key = ?2;

-- name: forget_rows
DELETE FROM baseline_rows WHERE monitor = ?1;

-- name: keep_job
REPLACE INTO baseline_jobs VALUES (?1, ?2, ?3, ?4, ?5, ?6);

-- name: forget_job
DELETE FROM baseline_jobs WHERE monitor = ?1 AND job = ?2;

-- name: forget_jobs
DELETE FROM baseline_jobs WHERE monitor = ?1;
