-- name: update
-- In the level $1, delete the items $2, and give the items $3 their counts $4, their bands, which are slices of $7, and
-- further flips, which are slices of $10. Returns how many items it found.
WITH arrays AS (DELETE FROM item_tids WHERE level = $1 AND id = ANY ($2::int[])),
deleted AS (DELETE FROM item WHERE level = $1 AND id = ANY ($2::int[]) RETURNING 1),
updated AS (
    UPDATE item SET count = given.count, bands = ($7::int[])[first_band:last_band],
        flips = flips || ($10::int[])[first_flip:last_flip]
    FROM (
        SELECT unnest($3::int[]) AS id, unnest($4::int[]) AS count, unnest($5::int[]) AS first_band,
            unnest($6::int[]) AS last_band, unnest($8::int[]) AS first_flip, unnest($9::int[]) AS last_flip
    ) AS given
    WHERE level = $1 AND item.id = given.id
    RETURNING 1
)
SELECT (SELECT count(*) FROM deleted) + (SELECT count(*) FROM updated) AS items;

-- name: clear
-- Of the level $1.
WITH arrays AS (DELETE FROM item_tids WHERE level = $1) DELETE FROM item WHERE level = $1;
