-- name: items
-- The numbers and codes of the level $1.
SELECT coalesce(array_agg(id), '{}') AS numbers, coalesce(array_agg(textsend(code)), '{}') AS codes
FROM item WHERE level = $1 AND id >= 0;

-- name: baskets
COPY (
    SELECT tid, items, amounts, sold_at FROM basket WHERE {level} = 0 AND cardinality(items) > 0 AND {which}
    UNION ALL
    SELECT tid, items, amounts, NULL FROM category_basket WHERE {level} > 0 AND level = {level} AND {which}
) TO STDOUT (FORMAT binary);

-- name: these
tid = ANY ({tids}::int[]);

-- name: places
-- The keys and places of the itemsets in the blocks after $1. A place has the slot in its last $2 bits.
SELECT coalesce(string_agg(int8send(key) || int8send(block << $2::int | slot), ''), '') FROM itemset WHERE block > $1;

-- name: revisions
-- From the revision $1 on.
SELECT stamp, tids FROM revision WHERE number >= $1 ORDER BY number;

-- name: record
-- Add a revision, and keep only the last $4.
WITH old AS (DELETE FROM revision WHERE number <= $1::bigint - $4 OR number >= $1)
INSERT INTO revision VALUES ($1, $2, $3);
