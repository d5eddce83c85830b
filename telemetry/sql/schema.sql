-- Traces can be done without, so they are never synced, and a damaged file is started afresh.
PRAGMA synchronous = OFF;
PRAGMA auto_vacuum = INCREMENTAL;
PRAGMA journal_mode = WAL;
PRAGMA journal_size_limit = 8388608;

CREATE TABLE IF NOT EXISTS attempts (
    key INTEGER PRIMARY KEY,
    job TEXT NOT NULL,
    failed INTEGER NOT NULL,
    -- JSON, as an LZ4 block after its length.
    recording BLOB NOT NULL
) STRICT;

CREATE INDEX IF NOT EXISTS attempts_of_job ON attempts (job);
CREATE INDEX IF NOT EXISTS attempts_by_worth ON attempts (failed);
