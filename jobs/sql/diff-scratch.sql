-- Two sets of rows while they are compared. `side` is 0 for the earlier one.
PRAGMA journal_mode = OFF;
PRAGMA cache_size = -24000;

CREATE TABLE rows (side INTEGER NOT NULL, key TEXT NOT NULL, job BLOB NOT NULL, row TEXT NOT NULL);
CREATE UNIQUE INDEX rows_by_key ON rows (side, key);

CREATE TABLE jobs (
    side INTEGER NOT NULL,
    -- The fingerprint of its input.
    job BLOB NOT NULL,
    idx INTEGER,
    completed INTEGER NOT NULL,
    -- It gave a row with a watched value.
    filled INTEGER NOT NULL,
    enqueues INTEGER NOT NULL,
    -- A link or a sitemap led to it.
    is_found INTEGER NOT NULL,
    PRIMARY KEY (side, job)
) WITHOUT ROWID;

BEGIN;
