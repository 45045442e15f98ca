-- name: source
-- The baskets on which the source and the model disagree, although their keys are not in the log.
WITH pending AS MATERIALIZED (SELECT tid, basket FROM ({pending}) AS logged),
fresh AS (
    SELECT basket, digest, oldest,
        ARRAY(SELECT DISTINCT item COLLATE "C" FROM unnest(items) AS item ORDER BY 1) AS items
    FROM ({fresh}) AS source
),
differing AS MATERIALIZED (
    SELECT basket, tid, fresh.items AS due, stored.items AS stored
    FROM fresh FULL JOIN basket AS stored USING (basket)
    WHERE (fresh.items, fresh.digest, fresh.oldest)
        IS DISTINCT FROM (stored.items COLLATE "C", stored.digest, stored.oldest)
)
SELECT CASE
    WHEN due = stored COLLATE "C" THEN format('Basket %s has a wrong record of its key or time.', basket)
    ELSE format(
        'Basket %s is %s in the source, but %s in the model.',
        basket, coalesce(due::text, 'absent'), coalesce(stored::text, 'absent')
    )
END
FROM differing
WHERE NOT EXISTS (SELECT FROM pending WHERE pending.tid = differing.tid)
    AND NOT EXISTS (SELECT FROM pending WHERE pending.basket = differing.basket)
LIMIT {limit};

-- name: pending
SELECT FROM changes LIMIT 1;

-- name: first_few
-- Planned for all its rows, since there are usually none.
WITH found AS MATERIALIZED ({check}) SELECT * FROM found LIMIT {limit};

-- name: basket_rows
-- Rows of `basket` that break the table's own rules.
SELECT format('Basket %s %s.', basket, fault)
FROM (SELECT basket, tid, items, count(*) OVER (PARTITION BY tid) AS sharers FROM basket) AS b,
    LATERAL (VALUES
        ('shares its TID', sharers > 1),
        ('has a TID that was never given out', tid NOT BETWEEN 1 AND (SELECT last_tid FROM model)),
        ('has items that are repeated or out of order', items <> ARRAY(
            SELECT DISTINCT item COLLATE "C" FROM unnest(items) AS item WHERE item IS NOT NULL ORDER BY 1
        ))
    ) AS rule (fault, broken)
WHERE broken;

-- name: itemset_rows
-- Rows of `itemset` that break the table's own rules.
SELECT format('Itemset %s %s.', i.items, fault)
FROM model AS m, itemset AS i,
    LATERAL (
        SELECT array_agg(DISTINCT item COLLATE "C" ORDER BY item COLLATE "C") AS sorted,
            bit_xor(hashtextextended(item COLLATE "C", m.seed)) AS key
        FROM unnest(i.items) AS item WHERE item IS NOT NULL
    ) AS due,
    LATERAL (VALUES
        ('has items that are repeated or out of order', i.items IS DISTINCT FROM due.sorted),
        ('has the wrong key', i.key <> due.key),
        ('is stored below the floor', count < CASE cardinality(i.items) WHEN 1 THEN 1 ELSE stored_count END),
        ('is longer than --max-length', cardinality(i.items) > max_length)
    ) AS rule (fault, broken)
WHERE broken;

-- name: array_rows
-- Each itemset has one TID array, and each array an itemset.
SELECT CASE
    WHEN items IS NULL THEN format('The TID array with key %s belongs to no itemset.', key)
    ELSE format('Itemset %s has %s TID arrays.', items, coalesce(arrays, 0))
END
FROM itemset FULL JOIN (SELECT key, count(*) AS arrays FROM tid_array GROUP BY key) AS a USING (key)
WHERE items IS NULL OR arrays IS DISTINCT FROM 1;

-- name: single_items
-- Each item that occurs has a row with its count, however low.
SELECT CASE
    WHEN stored.count IS NULL THEN format('Itemset %s is missing; its count is %s.', ARRAY[item], due.count)
    ELSE format('Itemset %s has count %s, not %s.', ARRAY[item], stored.count, coalesce(due.count, 0))
END
FROM (SELECT item, count(*) FROM basket, unnest(items) AS item GROUP BY item) AS due
    FULL JOIN (SELECT items[1] AS item, count FROM itemset WHERE cardinality(items) = 1) AS stored USING (item)
WHERE stored.count IS DISTINCT FROM due.count;

-- name: tallies
-- The model's row against the tables that it sums up.
SELECT format('The model''s %s is %s, not %s.', name, stored, due)
FROM model AS m,
    (SELECT count(*) AS baskets FROM basket WHERE cardinality(items) > 0) AS b,
    (
        SELECT count(*) AS itemsets,
            count(*) FILTER (WHERE cardinality(items) = 1) AS items,
            coalesce(sum(count::bigint + cardinality(items)) FILTER (WHERE cardinality(items) > 1), 0) AS cells
        FROM itemset
    ) AS i,
    LATERAL (VALUES
        ('number of baskets', m.baskets, b.baskets),
        ('number of items', m.items, i.items),
        ('number of itemsets', m.itemsets, i.itemsets),
        ('number of cells', m.cells, i.cells),
        ('stored floor', stored_count, least(stored_count, min_count)),
        ('floor', min_count, coalesce(
            pinned_count,
            (
                SELECT min(floor) FROM generate_series(-1, 1) AS step,
                    LATERAL (SELECT ceil(pinned_support * b.baskets)::int + step) AS near (floor)
                WHERE floor::float8 / nullif(b.baskets, 0) >= pinned_support
            ),
            min_count
        ))
    ) AS tally (name, stored, due)
WHERE stored <> due;

-- name: baskets
SELECT tid, items FROM basket WHERE cardinality(items) > 0 ORDER BY tid;

-- name: itemsets
-- Each itemset's TIDs as the views show them, as text, which leaves the worker's codecs out of it.
SELECT items, count, extension_count, array_to_string(flipped(tids, flips), ' ', '0') AS tids
FROM itemset JOIN tid_array USING (key);
