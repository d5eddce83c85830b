-- For the user's own database. Each `{…}` is filled with quoted names, or with lists made of them.

-- name: export_is_store
SELECT 1 FROM sqlite_schema WHERE name = 'queue_ready' AND tbl_name = 'queue';

-- name: export_columns
SELECT name, upper(type) FROM pragma_table_info(?1);

-- name: export_create
CREATE TABLE {table} ({columns});

-- name: export_add_column
ALTER TABLE {table} ADD COLUMN {columns};

-- name: export_index
CREATE INDEX IF NOT EXISTS {index} ON {table} ({columns});

-- name: export_empty
DELETE FROM {table};

-- name: export_insert
INSERT INTO {table} ({columns}) VALUES ({values});

-- name: export_update
UPDATE {table} SET ({columns}) = ({values}) WHERE ({key}) IS ({key_values});
