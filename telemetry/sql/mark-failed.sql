UPDATE attempts INDEXED BY attempts_of_job SET failed = 1 WHERE job = ?1 AND NOT failed;
