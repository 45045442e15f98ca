-- name: poll
-- The log keeps its empty pages, so it is read through its index.
SELECT knowledge_date, (SELECT min(changed_at) FROM change) IS NOT NULL AS pending FROM model;

-- name: turn_taken
-- A row if a worker is refreshing the model.
SELECT FROM pg_locks
WHERE database = (SELECT oid FROM pg_database WHERE datname = current_database())
    AND relation = 'turn'::regclass AND mode = 'ExclusiveLock';
