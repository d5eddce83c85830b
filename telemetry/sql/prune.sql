-- A job's id is its run's, a hyphen and a number.
DELETE FROM attempts WHERE job > ?1 || '-' AND job < ?1 || '.';
