-- name: hashes
SELECT string_agg(int8send(hashtextextended(item COLLATE "C", $2)), '' ORDER BY place)
FROM unnest($1::text[]) WITH ORDINALITY AS given (item, place);

-- name: update
-- Give the itemsets $1 their new counts and add to their amounts. $5 to $9 are a row of the journal. This and the next
-- two statements return how many itemsets they found.
WITH journal AS (
    INSERT INTO tid_journal (number, level, keys, ends, packed)
    SELECT $5, $6, $7::int8[], $8::int[], $9 WHERE $9::bytea <> ''
), updated AS (
    UPDATE tally
    SET highest = greatest(tally.highest, given.highest), counts = assigned(tally.counts, slots, given.counts),
        extension_counts = assigned(tally.extension_counts, slots, given.extension_counts),
        amounts = increased(amounts, slots, gains)
    FROM (
        SELECT block, array_agg(slot) AS slots, max(count) AS highest, array_agg(count) AS counts,
            array_agg(extension_count) AS extension_counts, array_agg(gain) AS gains
        FROM (
            SELECT unnest($1::int8[]) AS key, unnest($2::int[]) AS count, unnest($3::int[]) AS extension_count,
                unnest($4::int8[]) AS gain
        ) AS changed JOIN itemset USING (key)
        GROUP BY block
    ) AS given
    WHERE tally.block = given.block
    RETURNING cardinality(slots)
)
SELECT sum(cardinality) FROM updated;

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
    WHERE tally.level = $1 AND itemset.block = tally.block AND length > 1 AND counts[slot] < floor_at($2::int[], length)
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
