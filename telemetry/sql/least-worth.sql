SELECT key, failed, length(recording) FROM attempts ORDER BY failed, key;
