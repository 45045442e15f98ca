-- The model's tables, as the other scripts read them.

CREATE VIEW levels AS
SELECT level.level, name, keep, max_length, floors, floors[cardinality(floors)] AS min_count, baskets, items, last_tid,
    seed + (level.level::bigint << 32) AS seed, knowledge_date, valued
FROM level, (SELECT * FROM model LIMIT 1) AS model
WHERE _keeps_its_name('model');
CALL _open_to_readers('levels');

-- The products' row, with a LIMIT that tells the planner so even before the tables are analyzed.
CREATE VIEW settings AS SELECT * FROM levels WHERE level = 0 LIMIT 1;
CALL _open_to_readers('settings');

-- A level's floor for itemsets of so many items.
CREATE FUNCTION _floor_at(floors int[], length int) RETURNS int
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN floors[least(greatest(length - 1, 1), cardinality(floors))];

-- The hash of an item. An itemset's key is the XOR of its items'.
CREATE FUNCTION _item_key(item text, seed bigint) RETURNS bigint
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN hashtextextended(item COLLATE "C", seed);

-- Amounts are stored in millionths.
CREATE FUNCTION _as_value(amount numeric) RETURNS numeric
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN trim_scale(amount * 0.000001);

CREATE VIEW stored AS
SELECT key, itemset.level, items, length, counts[slot] AS count, coalesce(extension_counts[slot], 0) AS extension_count,
    amounts[slot] AS amount, _as_value(amounts[slot]) AS value, block, slot, highest
FROM itemset JOIN tally USING (block);

-- A block's array with other figures in these slots, and with gains added there. A refresh writes through the two.
CREATE FUNCTION _assigned(figures int[], slots int[], others int[]) RETURNS int[]
LANGUAGE plpgsql IMMUTABLE STRICT AS $$
BEGIN
    FOR place IN 1..cardinality(slots) LOOP
        figures[slots[place]] := others[place];
    END LOOP;
    RETURN figures;
END $$;

CREATE FUNCTION _increased(figures bigint[], slots int[], gains bigint[]) RETURNS bigint[]
LANGUAGE plpgsql IMMUTABLE STRICT AS $$
BEGIN
    FOR place IN 1..cardinality(slots) LOOP
        figures[slots[place]] := figures[slots[place]] + gains[place];
    END LOOP;
    RETURN figures;
END $$;

CREATE VIEW contents AS
SELECT 0::smallint AS level, tid, items, amounts FROM basket WHERE cardinality(items) > 0
UNION ALL
SELECT level, tid, items, amounts FROM category_basket WHERE level > 0;
