SELECT recording FROM attempts WHERE job = ?1 ORDER BY key DESC LIMIT ?2;
