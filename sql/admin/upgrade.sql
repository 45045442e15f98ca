-- name: is_incomplete
-- A row if more objects were installed by the scripts than the $1 that are there.
SELECT FROM incdb_object WHERE scripted HAVING count(*) > $1;

-- name: forget_scripted
DELETE FROM incdb_object WHERE scripted;

-- name: evict_autovacuum
-- This lock holds up no sale and no reader. Autovacuum only gives way to one that has waited for deadlock_timeout.
SET LOCAL lock_timeout = '2s';
LOCK TABLE {} IN SHARE UPDATE EXCLUSIVE MODE;
