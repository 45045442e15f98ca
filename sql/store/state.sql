-- name: read
SELECT * FROM model;

-- name: write
UPDATE model SET (
    knowledge_date, stamp, seed, keep, max_length, pinned_count, pinned_support, min_count, stored_count,
    baskets, last_tid, items, itemsets, cells, churn
) = ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15);

-- name: record
-- Add a refresh to the history, and keep only the last $7.
WITH added AS (
    INSERT INTO history (id, added, updated, deleted, knowledge_date, duration, reason)
    SELECT coalesce(max(id), 0) + 1, $1, $2, $3, $4, $5, $6 FROM history
    RETURNING id
)
DELETE FROM history WHERE id <= (SELECT id FROM added) - $7;
