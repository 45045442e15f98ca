-- name: evict_autovacuum
-- This lock holds up no sale and no reader. Autovacuum only gives way to one that has waited for deadlock_timeout.
SET LOCAL lock_timeout = '2s';
LOCK TABLE {} IN SHARE UPDATE EXCLUSIVE MODE;

-- name: lock_commands
-- For each of the relations $1, a statement that only locks it. LOCK TABLE on a view would also lock the tables
-- under it, and so stop sales. Another role's view is left for the step that can say what to do about it.
SELECT oid, format('ALTER TABLE %s OWNER TO %s', oid::regclass, relowner::regrole) AS command
FROM pg_class
WHERE oid = ANY ($1::oid[]) AND pg_has_role(relowner, 'USAGE');
