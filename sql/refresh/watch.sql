-- name: turn_taken
-- A row if a worker is refreshing the model.
SELECT FROM pg_locks
WHERE database = (SELECT oid FROM pg_database WHERE datname = current_database())
    AND relation = 'turn'::regclass AND mode = 'ExclusiveLock';
