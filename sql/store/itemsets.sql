-- name: hashes
SELECT string_agg(int8send(hashtextextended(item COLLATE "C", $2)), '' ORDER BY place)
FROM unnest($1::text[]) WITH ORDINALITY AS given (item, place);

-- name: update
-- Give the itemsets $1 their new counts and add to their amounts. $6 to $10 are a block of the journal.
WITH block AS (
    INSERT INTO tid_journal (number, level, keys, ends, packed)
    SELECT $6, $7, $8::int8[], $9::int[], $10 WHERE $10::bytea <> ''
)
UPDATE tally
SET count = given.count, tier = given.tier, extension_count = given.extension_count, amount = amount + gain
FROM (
    SELECT unnest($1::int8[]) AS key, unnest($2::int[]) AS count, unnest($3::int[]) AS tier,
        unnest($4::int[]) AS extension_count, unnest($5::int8[]) AS gain
) AS given
WHERE tally.key = given.key;

-- name: update_items
-- Give the items $2 of the level $1 their new counts. An item's new flips are $7[first:last], unless its array is to
-- be written whole.
WITH given AS (
    SELECT unnest($2::int[]) AS id, unnest($3::int[]) AS count, unnest($4::bool[]) AS whole,
        unnest($5::int[]) AS first, unnest($6::int[]) AS last
), outdated AS (
    DELETE FROM item_tids WHERE level = $1 AND id = ANY (ARRAY(SELECT id FROM given WHERE whole))
)
UPDATE item SET count = given.count, flips = CASE WHEN whole THEN '{}' ELSE flips || ($7::int[])[first:last] END
FROM given
WHERE level = $1 AND item.id = given.id;

-- name: delete
-- The itemsets $1, among them the items $3 of the level $2.
WITH arrays AS (DELETE FROM tid_array WHERE key = ANY ($1::int8[])),
itemsets AS (DELETE FROM itemset WHERE key = ANY ($1::int8[])),
items AS (DELETE FROM item WHERE level = $2 AND id = ANY ($3::int[])),
item_arrays AS (DELETE FROM item_tids WHERE level = $2 AND id = ANY ($3::int[]))
DELETE FROM tally WHERE key = ANY ($1::int8[]);

-- name: prune
-- Raise the floors of the level $1 to $2, and return the itemsets and cells that each band lost.
WITH deleted AS (
    DELETE FROM tally WHERE level = $1 AND length > 1 AND count < ($2::int[])[least(length - 1, 6)]
    RETURNING key, least(length - 2, 5) AS band, count + length AS cells
), itemsets AS (
    DELETE FROM itemset USING deleted WHERE itemset.key = deleted.key
), arrays AS (
    DELETE FROM tid_array USING deleted WHERE tid_array.key = deleted.key
), no_longer_extended AS (
    UPDATE tally SET extension_count = 0
    WHERE level = $1 AND extension_count BETWEEN 1 AND ($2::int[])[1] - 1 AND (count >= ($2::int[])[1] OR length = 1)
)
SELECT band, count(*) AS itemsets, sum(cells)::int8 AS cells FROM deleted GROUP BY band;

-- name: clear
-- Of the level $1.
WITH items AS (DELETE FROM item WHERE level = $1),
item_arrays AS (DELETE FROM item_tids WHERE level = $1),
itemsets AS (DELETE FROM itemset WHERE level = $1)
DELETE FROM tally WHERE level = $1;

-- name: clear_arrays
WITH journal AS (DELETE FROM tid_journal WHERE level = $1)
DELETE FROM tid_array WHERE level = $1;
