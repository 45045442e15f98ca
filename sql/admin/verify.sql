-- name: source
-- The baskets on which the source and the model disagree, although their keys are not in the log.
-- They are compared by item numbers, which the model has in order, and only those that differ are spelled out.
WITH pending AS MATERIALIZED (SELECT tid, basket FROM ({pending}) AS logged),
numbers AS MATERIALIZED (SELECT jsonb_object_agg(code, id) FROM item WHERE level = 0),
compared AS (
    SELECT basket, stored.tid, stale, fresh.items AS codes, stored.items,
        (fresh.items IS NULL) = (stored.items IS NULL) AND coalesce(stored.items, '{{}}') = ARRAY(
            SELECT DISTINCT ((TABLE numbers) -> unnest(fresh.items))::int ORDER BY 1
        ) AS same_items,
        stored.amounts IS NULL AND fresh.amounts IS NULL OR coalesce(stored.amounts, '{{}}') = ARRAY(
            SELECT amount FROM (SELECT unnest(fresh.items) AS code, unnest(fresh.amounts) AS amount) AS line
            ORDER BY ((TABLE numbers) -> code)::int
        ) AS same_amounts
    FROM ({fresh}) AS fresh FULL JOIN basket AS stored USING (basket)
),
differing AS MATERIALIZED (
    SELECT *, items <> ARRAY(SELECT DISTINCT id FROM unnest(items) AS id WHERE id IS NOT NULL ORDER BY 1) AS disordered
    FROM compared WHERE stale OR NOT (same_items AND same_amounts)
)
SELECT CASE
    WHEN disordered THEN format('Basket %s has items that are repeated or out of order.', basket)
    WHEN same_items AND stale THEN format('Basket %s has a wrong key, time, customer, group or return.', basket)
    WHEN same_items THEN format('Basket %s has wrong amounts.', basket)
    ELSE format(
        'Basket %s is %s in the source, but %s in the model.', basket,
        CASE WHEN codes IS NULL THEN 'absent' ELSE ARRAY(SELECT DISTINCT unnest(codes) COLLATE "C" ORDER BY 1)::text END,
        CASE WHEN tid IS NULL THEN 'absent' ELSE ARRAY(
            SELECT (SELECT min(code) FROM item WHERE (level, id) = (0, number)) COLLATE "C" FROM unnest(items) AS number ORDER BY 1
        )::text END
    )
END
FROM differing
    LEFT JOIN (SELECT DISTINCT tid FROM pending) AS by_tid USING (tid)
    LEFT JOIN (SELECT DISTINCT basket FROM pending) AS by_key USING (basket)
WHERE disordered OR by_tid.tid IS NULL AND by_key.basket IS NULL
LIMIT {limit};

-- name: pending
SELECT FROM changes LIMIT 1;

-- name: first_few
-- Planned for all its rows, since there are usually none.
WITH found AS MATERIALIZED ({check}) SELECT * FROM found LIMIT {limit};

-- name: basket_rows
-- Rows of `basket` that break the table's own rules.
SELECT format('Basket %s shares its TID.', basket) FROM basket
WHERE tid IN (SELECT tid FROM basket GROUP BY tid HAVING count(*) > 1)
UNION ALL
SELECT format('Basket %s is listed twice.', basket) FROM basket GROUP BY basket HAVING count(*) > 1
UNION ALL
SELECT format('Basket %s has a TID that was never given out.', basket) FROM basket
WHERE tid NOT BETWEEN 1 AND (SELECT last_tid FROM model);

-- name: category_rows
-- Each basket of categories follows from the basket of products.
WITH due AS (
    SELECT level, tid, array_agg(id ORDER BY id) AS items, array_agg(amount ORDER BY id) AS amounts
    FROM (
        SELECT level.level, tid, names[level.level] AS code, sum(amount)::int8 AS amount
        FROM (SELECT tid, unnest(items) AS id, unnest(amounts) AS amount FROM basket) AS line
            JOIN item AS product ON (product.level, product.id) = (0, line.id)
            JOIN category USING (code)
            JOIN level ON level.level > 0 AND names[level.level] IS NOT NULL
        GROUP BY 1, 2, 3
    ) AS line LEFT JOIN item USING (level, code)
    GROUP BY level, tid
)
SELECT format('The basket with TID %s has wrong categories at level %s.', tid, level)
FROM due FULL JOIN category_basket AS stored USING (level, tid)
WHERE (due.items, array_remove(due.amounts, NULL)) IS DISTINCT FROM (stored.items, coalesce(stored.amounts, '{{}}'));

-- name: itemset_rows
-- Itemsets that break the tables' own rules.
SELECT format('Itemset %s %s.', i.items, fault)
FROM stored AS i LEFT JOIN levels USING (level) LEFT JOIN level AS l USING (level),
    LATERAL (
        SELECT array_agg(DISTINCT item COLLATE "C" ORDER BY item COLLATE "C") AS sorted,
            bit_xor(_item_key(item, seed)) AS key
        FROM unnest(i.items) AS item WHERE item IS NOT NULL
    ) AS due,
    LATERAL (VALUES
        ('is at no level', seed IS NULL),
        ('has items that are repeated or out of order', i.items IS DISTINCT FROM due.sorted),
        ('has the wrong key', i.key <> due.key),
        ('has the wrong length', length <> cardinality(i.items)),
        ('has a count above its block''s highest', count > highest),
        ('is stored below the floor', count < CASE length WHEN 1 THEN 1 ELSE _floor_at(stored_floors, length) END),
        ('is longer than --max-length', length > max_length)
    ) AS rule (fault, broken)
WHERE broken;

-- name: paired_rows
-- Each itemset has a slot of its own, with a count and a TID array. The array of each item is some itemset's.
SELECT format('Itemset %s %s.', items, fault)
FROM (SELECT *, count(*) OVER (PARTITION BY block, slot) AS sharers FROM itemset) AS i
    LEFT JOIN tally USING (block, level)
    LEFT JOIN tid_array USING (block, level),
    LATERAL (VALUES
        ('shares its slot', sharers > 1),
        ('has no count', counts[slot] IS NULL),
        ('has no TID array', ends[slot] IS NULL),
        ('is in a block that was never given out', block > (SELECT last_block FROM model))
    ) AS rule (fault, broken)
WHERE broken
UNION ALL
SELECT format('Block %s has counts that belong to no itemset.', block)
FROM tally LEFT JOIN (SELECT block, count(*) AS itemsets FROM itemset GROUP BY block) AS i USING (block)
WHERE cardinality(array_remove(counts, 0)) > coalesce(itemsets, 0) OR itemsets IS NULL
UNION ALL
SELECT CASE
    WHEN code IS NULL THEN format('The TID array of the item number %s belongs to no item.', id)
    ELSE format('Itemset %s has %s TID arrays and %s excerpts.', ARRAY[code], coalesce(arrays, 0), coalesce(excerpts, 0))
END
FROM item FULL JOIN (SELECT level, id, count(*) AS arrays FROM item_tids GROUP BY 1, 2) AS a USING (level, id)
    FULL JOIN (SELECT level, id, count(*) AS excerpts FROM item_latest GROUP BY 1, 2) AS e USING (level, id)
WHERE code IS NULL OR arrays IS NULL OR coalesce(excerpts, arrays) > 1;

-- name: single_items
-- Each item that occurs has its two rows, with its count, however low, and its counts by the size of the basket.
WITH due AS (
    SELECT level, id, sum(count) AS count,
        _assigned(array_fill(0, ARRAY[max(band)]), array_agg(band), array_agg(count)) AS bands
    FROM (
        SELECT level, id, band, count(*)::int
        FROM (SELECT level, band, unnest(items) AS id FROM contents, _size_band(cardinality(items)) AS band) AS line
        GROUP BY 1, 2, 3
    ) AS found
    GROUP BY 1, 2
)
SELECT CASE
    WHEN code IS NULL THEN format('Baskets hold the item number %s, which has no code.', id)
    WHEN single.count IS NULL THEN format('Itemset %s is missing; its count is %s.', ARRAY[code], due.count)
    WHEN single.count = due.count AND item.count = due.count
        THEN format('Itemset %s has wrong counts by the size of the basket.', ARRAY[code])
    ELSE format(
        'Itemset %s has count %s, not %s.',
        ARRAY[code], coalesce(nullif(single.count, due.count), item.count), coalesce(due.count, 0)
    )
END
FROM due FULL JOIN item USING (level, id)
    FULL JOIN (SELECT level, items[1] AS code, count FROM stored WHERE length = 1) AS single USING (level, code)
WHERE (single.count = due.count AND item.count = due.count AND item.bands = due.bands) IS NOT TRUE;

-- name: sizes
-- Each level's row against the tables that it sums up.
SELECT format('The model''s %s%s is %s, not %s.', what, ' at the level ' || l.name, stored, due)
FROM model, level AS l,
    LATERAL (SELECT count(*) AS baskets FROM contents WHERE level = l.level) AS b,
    LATERAL (
        SELECT array_agg(coalesce(itemsets, 0) ORDER BY length) AS itemsets, array_agg(coalesce(cells, 0) ORDER BY length) AS cells
        FROM generate_series(2, 7) AS length LEFT JOIN (
            SELECT least(length, 7) AS length, count(*) AS itemsets, sum(count::bigint + length) AS cells
            FROM stored WHERE level = l.level GROUP BY 1
        ) AS class USING (length)
    ) AS i,
    LATERAL (
        WITH found AS (
            SELECT _size_band(size) AS band, count(*) AS baskets, sum(size) AS lines, sum(size * (size - 1::int8)) AS pairs
            FROM (SELECT cardinality(items) AS size FROM contents WHERE level = l.level) AS sized GROUP BY 1
        )
        SELECT array_agg(coalesce(baskets, 0) ORDER BY band) AS baskets, array_agg(coalesce(lines, 0) ORDER BY band) AS lines,
            array_agg(coalesce(pairs, 0) ORDER BY band) AS pairs
        FROM generate_series(1, (SELECT max(band) FROM found)) AS band LEFT JOIN found USING (band)
    ) AS bands,
    LATERAL (VALUES
        ('number of baskets', l.baskets::text, b.baskets::text),
        ('number of items', l.items::text, (SELECT count(*) FROM item WHERE level = l.level)::text),
        ('number of baskets by size', band_baskets::text, coalesce(bands.baskets::text, '{{}}')),
        ('number of lines by size', band_lines::text, coalesce(bands.lines::text, '{{}}')),
        ('number of pairs by size', band_pairs::text, coalesce(bands.pairs::text, '{{}}')),
        ('number of itemsets by length', l.itemsets::text, i.itemsets::text),
        ('number of cells by length', l.cells::text, i.cells::text),
        ('stored floor', stored_floors::text, ARRAY(
            SELECT least(floor, floors[cardinality(floors)]) FROM unnest(stored_floors) AS floor ORDER BY 1
        )::text),
        ('floor', floors::text, CASE WHEN automatic THEN stored_floors ELSE ARRAY[coalesce(
            pinned_count,
            (
                SELECT min(floor) FROM generate_series(-1, 1) AS step,
                    LATERAL (SELECT ceil(pinned_support * b.baskets)::int + step) AS near (floor)
                WHERE floor::float8 / nullif(b.baskets, 0) >= pinned_support
            ),
            floors[1]
        )] END::text)
    ) AS size (what, stored, due)
WHERE stored <> due;

-- name: items
SELECT id, code FROM item WHERE level = $1 ORDER BY id;

-- name: baskets
-- Whatever their rows say, they have no NULL item, and an amount for each item if the model has values.
COPY (
    SELECT tid, items, CASE
        WHEN NOT valued THEN NULL
        WHEN array_dims(amounts) = array_dims(items) THEN array_replace(amounts, NULL, 0::int8)
        ELSE array_fill(0::int8, ARRAY[cardinality(items)])
    END, sold_at
    FROM (SELECT valued, last_tid FROM model LIMIT 1) AS model, (
        SELECT tid, array_remove(items, NULL) AS items, amounts, sold_at FROM basket WHERE {level} = 0
        UNION ALL
        SELECT tid, array_remove(items, NULL), amounts, NULL FROM category_basket WHERE {level} > 0 AND level = {level}
    ) AS contents
    WHERE tid BETWEEN 1 AND last_tid AND cardinality(items) > 0
    ORDER BY tid
) TO STDOUT (FORMAT binary);

-- name: blocks
-- Each with about how many TIDs it is worth.
SELECT block, sum(greatest(count, 0) + 100::int8)::int8 FROM stored WHERE level = $1 GROUP BY block ORDER BY block;

-- name: arrays
SELECT block, ends, packed, substr(flips, 1, length(flips) / 5 * 5) AS flips FROM stored_blocks WHERE block = ANY ($1::int8[]);

-- name: itemsets
-- Of the blocks $2. Single items, and one other itemset of each block, have their TIDs as the views show them.
SELECT block, slot, items, length, coalesce(count, 0) AS count, extension_count, amount, CASE
    WHEN length = 1 OR key IN (
        SELECT DISTINCT ON (block) key FROM itemset WHERE block = ANY ($2::int8[]) AND length > 1 ORDER BY block, random()
    )
    THEN array_send(coalesce(array_replace(tids, NULL, 0), '{}'))
END AS tids, (
    SELECT array_send(array_replace(coalesce(latest.tids, whole.tids), NULL, 0))
    FROM item JOIN item_tids AS whole USING (level, id) LEFT JOIN item_latest AS latest USING (level, id)
    WHERE length = 1 AND $1 = 0 AND level = 0 AND code = items[1] LIMIT 1
) AS ordered, (
    SELECT array_send(array_replace(flips, NULL, 0)) FROM item WHERE length = 1 AND level = $1 AND code = items[1] LIMIT 1
) AS flips
FROM stored_tids WHERE level = $1 AND block = ANY ($2::int8[]);
