-- name: add_notice
INSERT INTO notices (id, subject, url, is_trusted, body, created_ms, due_ms) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?6);

-- name: is_notice_promised
SELECT 1 FROM notices WHERE subject = ?1 AND url = ?2;

-- name: fill_notices
UPDATE notices SET body = coalesce(body, ?2), created_ms = ?3, due_ms = ?3, tries = 0 WHERE subject = ?1;

-- name: notices_in_line
-- For each receiver of each subject, the oldest and those that it has refused.
SELECT * FROM notices AS own
WHERE subject GLOB ?1 AND body IS NOT NULL AND due_ms <= ?2 AND (
    is_refused OR key = (SELECT min(key) FROM notices WHERE subject = own.subject AND url = own.url AND is_refused = 0)
)
ORDER BY tries, due_ms LIMIT ?3;

-- name: postpone_notice
UPDATE notices SET due_ms = ?2, tries = tries + 1, error = ?3, is_refused = ?4 WHERE key = ?1;

-- name: remove_notice
DELETE FROM notices WHERE key = ?1;

-- name: expire_notices
DELETE FROM notices WHERE subject GLOB ?1 AND created_ms < ?2 AND (tries > 0 OR created_ms < ?3) RETURNING url;

-- name: trim_notices
DELETE FROM notices WHERE subject = ?1 AND url = ?2
    AND key <= (SELECT key FROM notices WHERE subject = ?1 AND url = ?2 ORDER BY key DESC LIMIT 1 OFFSET ?3);

-- name: remove_notices
DELETE FROM notices WHERE subject = ?1;

-- name: undelivered
SELECT url, count(*), max(error) FROM notices WHERE subject = ?1 AND body IS NOT NULL GROUP BY url;
