-- name: read
SELECT *, (SELECT json_agg(row ORDER BY row.level)::text FROM level AS row) AS levels FROM model;

-- name: write
WITH levels AS (
    UPDATE level SET (
        baskets, items, floors, stored_floors, automatic, itemsets, cells, peak_itemsets, peak_cells, churn,
        band_baskets, band_lines, band_pairs
    ) = (
        new.baskets, new.items, new.floors, new.stored_floors, new.automatic, new.itemsets, new.cells,
        new.peak_itemsets, new.peak_cells, new.churn, new.band_baskets, new.band_lines, new.band_pairs
    )
    FROM json_populate_recordset(NULL::level, $13::text::json) AS new
    WHERE new.level = level.level AND new.* IS DISTINCT FROM level.*
)
UPDATE model SET (
    knowledge_date, revision, stamp, seed, keep, max_length, pinned_count, pinned_support, last_tid, valued, last_block,
    encoding
) = ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12);

-- name: start_levels
WITH old AS (DELETE FROM level)
INSERT INTO level SELECT * FROM json_populate_recordset(NULL::level, $1::text::json);

-- name: record
-- Add a refresh to the history, and keep only the last $7.
WITH added AS (
    INSERT INTO history (id, added, updated, deleted, knowledge_date, duration, reason)
    SELECT coalesce(max(id), 0) + 1, $1, $2, $3, $4, $5, $6 FROM history
    RETURNING id
)
DELETE FROM history WHERE id <= (SELECT id FROM added) - $7;

-- name: slack
-- Under --min-support, the products' itemsets that are stored although they are below the floor $1.
SELECT count(*) AS itemsets FROM stored WHERE count < $1 AND length > 1 AND level = 0;
