-- name: update
-- In the level $1, delete the items $2 and the arrays $3. Give the items $4 their counts $5, their bands, which are
-- slices of $8, and further flips, which are slices of $11. Those that are $12 are left without flips, and if they are
-- also $13, their flips move on to `item_tids`. Returns how many items it found.
WITH given AS MATERIALIZED (
    SELECT id, count, due, moving, ($8::int[])[first_band:last_band] AS bands, ($11::int[])[first:last] AS new_flips
    FROM (
        SELECT unnest($4::int[]) AS id, unnest($5::int[]) AS count, unnest($6::int[]) AS first_band,
            unnest($7::int[]) AS last_band, unnest($9::int[]) AS first, unnest($10::int[]) AS last,
            unnest($12::bool[]) AS due, unnest($13::bool[]) AS moving
    ) AS each
), moved AS (
    INSERT INTO item_tids
    SELECT id, $1, new_flips || (SELECT flips FROM item WHERE level = $1 AND id = given.id) FROM given WHERE moving
), updated AS (
    UPDATE item SET count = given.count, bands = given.bands, flips = CASE WHEN due THEN '{}' ELSE new_flips || flips END
    FROM given WHERE level = $1 AND item.id = given.id
    RETURNING 1
), arrays AS (DELETE FROM item_tids WHERE level = $1 AND id = ANY ($3::int[])),
latest AS (DELETE FROM item_latest WHERE level = $1 AND id = ANY ($3::int[] || ARRAY(SELECT id FROM given WHERE moving))),
deleted AS (DELETE FROM item WHERE level = $1 AND id = ANY ($2::int[]) RETURNING 1)
SELECT (SELECT count(*) FROM deleted) + (SELECT count(*) FROM updated) AS items;

-- name: clear
-- Of the level $1.
WITH arrays AS (DELETE FROM item_tids WHERE level = $1), latest AS (DELETE FROM item_latest WHERE level = $1)
DELETE FROM item WHERE level = $1;
