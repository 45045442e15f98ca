-- name: hashes
SELECT string_agg(int8send(hashtextextended(item COLLATE "C", $2)), '' ORDER BY place)
FROM unnest($1::text[]) WITH ORDINALITY AS given (item, place);

-- name: update
-- Give the blocks $1 new counts, and add to their amounts. A block's changes are the elements from $3 to $4 of the
-- arrays $5 to $8. $9 to $13 are a row of the journal. This and the next two statements return the rows that they found.
WITH journal AS (
    INSERT INTO tid_journal (number, level, keys, ends, packed)
    SELECT $9, $10, $11::int8[], $12::int[], $13 WHERE $13::bytea <> ''
), updated AS (
    UPDATE tally SET
        highest = greatest(tally.highest, given.highest),
        counts = _assigned(counts, ($5::int[])[first:last], ($6::int[])[first:last]),
        extension_counts = _assigned(extension_counts, ($5::int[])[first:last], ($7::int[])[first:last]),
        amounts = _increased(amounts, ($5::int[])[first:last], ($8::int8[])[first:last])
    FROM (
        SELECT unnest($1::int8[]) AS block, unnest($2::int[]) AS highest, unnest($3::int[]) AS first,
            unnest($4::int[]) AS last
    ) AS given
    WHERE tally.block = given.block
    RETURNING 1
)
SELECT count(*) FROM updated;

-- name: update_items
-- Give the items $2 of the level $1 their new counts. An item's new flips are $7[first:last], unless its array is to
-- be written whole.
WITH given AS (
    SELECT unnest($2::int[]) AS id, unnest($3::int[]) AS count, unnest($4::bool[]) AS whole,
        unnest($5::int[]) AS first, unnest($6::int[]) AS last
), outdated AS (
    DELETE FROM item_tids WHERE level = $1 AND id = ANY (ARRAY(SELECT id FROM given WHERE whole))
), updated AS (
    UPDATE item SET count = given.count, flips = CASE WHEN whole THEN '{}' ELSE flips || ($7::int[])[first:last] END
    FROM given
    WHERE level = $1 AND item.id = given.id
    RETURNING 1
)
SELECT count(*) FROM updated;

-- name: delete
-- The itemsets $1, among them the items $3 of the level $2. Their slots stay behind, as waste.
WITH items AS (DELETE FROM item WHERE level = $2 AND id = ANY ($3::int[])),
item_arrays AS (DELETE FROM item_tids WHERE level = $2 AND id = ANY ($3::int[])),
deleted AS (DELETE FROM itemset WHERE key = ANY ($1::int8[]) RETURNING 1)
SELECT count(*) FROM deleted;

-- name: prune
-- Raise the floors of the level $1 to $2, and return the itemsets and cells that each band lost.
WITH deleted AS (
    DELETE FROM itemset USING tally
    WHERE tally.level = $1 AND itemset.block = tally.block AND length > 1 AND counts[slot] < _floor_at($2::int[], length)
    RETURNING least(length - 2, 5) AS band, counts[slot] + length AS cells
)
SELECT band, count(*) AS itemsets, sum(cells)::int8 AS cells FROM deleted GROUP BY band;

-- name: clear
-- Of the level $1.
WITH items AS (DELETE FROM item WHERE level = $1),
item_arrays AS (DELETE FROM item_tids WHERE level = $1),
itemsets AS (DELETE FROM itemset WHERE level = $1),
arrays AS (DELETE FROM tid_array WHERE level = $1),
journal AS (DELETE FROM tid_journal WHERE level = $1)
DELETE FROM tally WHERE level = $1;
