-- name: is_autovacuumed
-- A row if autovacuum, which has no role, is at work on the table $1 or on a partition of it.
SELECT FROM pg_locks JOIN pg_stat_activity USING (pid)
WHERE mode = 'ShareUpdateExclusiveLock' AND granted AND usesysid IS NULL AND datname = current_database()
    AND to_regclass($1) IN (SELECT relation UNION ALL SELECT pg_partition_ancestors(relation));

-- name: evict_autovacuum
-- This lock holds up no sale, and autovacuum only gives way to one that has waited for deadlock_timeout.
SET LOCAL idle_in_transaction_session_timeout = '1s';
SET LOCAL lock_timeout = '2s';
LOCK TABLE {table} IN SHARE UPDATE EXCLUSIVE MODE;

-- name: stop_writes
-- Unlike lock_timeout, statement_timeout bounds the wait for all partitions together. If this process freezes
-- with the lock, the server ends its connection.
SET LOCAL idle_in_transaction_session_timeout = '1s';
SET LOCAL statement_timeout = '40ms';
LOCK TABLE {table} IN {mode} MODE;
SET LOCAL statement_timeout = 0;
SET LOCAL lock_timeout = '20ms';
