-- name: services
SELECT * FROM current_services ORDER BY name;

-- name: service
SELECT * FROM current_services WHERE name = ?1;

-- name: service_by_label
SELECT * FROM current_services WHERE display_name = ?1 ORDER BY name LIMIT 1;

-- name: service_by_id
SELECT * FROM current_services WHERE id = ?1 LIMIT 1;

-- name: service_versions
SELECT * FROM services WHERE name = ?1 AND definition IS NOT NULL ORDER BY version DESC LIMIT ?2;

-- name: service_version
SELECT * FROM services WHERE name = ?1 AND version = ?2 AND definition IS NOT NULL;

-- name: latest_from_file
SELECT * FROM services WHERE name = ?1 AND origin LIKE 'file %' ORDER BY version DESC LIMIT 1;

-- name: count_services
SELECT count(*) FROM current_services WHERE owner = ?1;

-- name: insert_service
INSERT INTO services (name, version, owner, origin, saved_ms, id, display_name, definition, program)
SELECT ?1, coalesce(max(version), 0) + 1, ?2, ?3, ?4, ?5, ?6, ?7, ?8 FROM services WHERE name = ?1
RETURNING version;

-- name: keys
SELECT name, role, sha256, created_ms, grants FROM keys ORDER BY name;

-- name: insert_key
INSERT OR IGNORE INTO keys (name, role, sha256, created_ms, grants) VALUES (?1, ?2, ?3, ?4, ?5);

-- name: delete_key
DELETE FROM keys WHERE name = ?1;
