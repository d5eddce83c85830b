DELETE FROM attempts WHERE failed = ?1 AND key <= ?2;
