-- name: update
-- In the level $1, delete the items $2 and the arrays $3. Give the items $4 their counts $5, their bands, which are
-- slices of $8, and further flips, which are slices of $11. An empty slice clears the flips. Returns how many it found.
WITH arrays AS (DELETE FROM item_tids WHERE level = $1 AND id = ANY ($3::int[])),
deleted AS (DELETE FROM item WHERE level = $1 AND id = ANY ($2::int[]) RETURNING 1),
updated AS (
    UPDATE item SET count = given.count, bands = ($8::int[])[first_band:last_band],
        flips = CASE WHEN first_flip > last_flip THEN '{}' ELSE ($11::int[])[first_flip:last_flip] || flips END
    FROM (
        SELECT unnest($4::int[]) AS id, unnest($5::int[]) AS count, unnest($6::int[]) AS first_band,
            unnest($7::int[]) AS last_band, unnest($9::int[]) AS first_flip, unnest($10::int[]) AS last_flip
    ) AS given
    WHERE level = $1 AND item.id = given.id
    RETURNING 1
)
SELECT (SELECT count(*) FROM deleted) + (SELECT count(*) FROM updated) AS items;

-- name: clear
-- Of the level $1.
WITH arrays AS (DELETE FROM item_tids WHERE level = $1) DELETE FROM item WHERE level = $1;
