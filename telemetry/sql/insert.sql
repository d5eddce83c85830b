INSERT INTO attempts (job, failed, recording) VALUES (?1, ?2, ?3);
