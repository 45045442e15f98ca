-- name: poll
-- One statement, outside any transaction. The log keeps its empty pages, so it is read through its index.
SELECT knowledge_date, (SELECT min(changed_at) FROM {model}.change) IS NOT NULL AS pending
FROM {model}.model;

-- name: turn_taken
-- A row if a worker is refreshing the model $1.
SELECT FROM pg_locks
WHERE database = (SELECT oid FROM pg_database WHERE datname = current_database())
    AND relation = format('%I.turn', $1::text)::regclass AND mode = 'ExclusiveLock';
