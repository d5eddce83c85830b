-- A commit survives the death of the process without a sync; only a checkpoint syncs.
PRAGMA synchronous = NORMAL;
PRAGMA wal_autocheckpoint = 8192;
PRAGMA journal_size_limit = 67108864;
PRAGMA cache_size = -8192;
