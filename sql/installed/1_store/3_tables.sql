-- The model's tables, as the other scripts read them.

-- Keys hash the items' bytes, and an itemset's items are in the order of theirs. So neither outlives the encoding.
CREATE FUNCTION _keeps_its_encoding(written_in text) RETURNS boolean
LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
BEGIN
    IF written_in IS DISTINCT FROM pg_catalog.getdatabaseencoding()::text THEN
        RAISE object_not_in_prerequisite_state
        USING MESSAGE = 'The model was restored into a database with another encoding. Run `incdb refresh`.';
    END IF;
    RETURN true;
END $$;

CREATE VIEW levels AS
SELECT level.level, name, keep, max_length, floors, floors[cardinality(floors)] AS min_count, baskets, items, last_tid,
    seed + (level.level::bigint << 32) AS seed, knowledge_date, valued, band_baskets, band_lines, band_pairs
FROM level, (SELECT * FROM model LIMIT 1) AS model
WHERE _keeps_its_name('model') AND _keeps_its_encoding(encoding);
CALL _open_to_readers('levels');

-- The products' row, with a LIMIT that tells the planner so even before the tables are analyzed.
CREATE VIEW settings AS SELECT * FROM levels WHERE level = 0 LIMIT 1;
CALL _open_to_readers('settings');

-- A level's floor for itemsets of so many items.
CREATE FUNCTION _floor_at(floors int[], length int) RETURNS int
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN floors[least(greatest(length - 1, 1), cardinality(floors))];

-- The band of a basket of so many items. From 4 up, a band ends at the square root of 2 times the end of the one before.
CREATE FUNCTION _size_band(size int) RETURNS int
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN width_bucket(size, '{1,2,3,4,5,6,9,12,17,23,33,46,65,91,129,182,257,363,513,725,1025,1449,2049,2897,4097}'::int[]);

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
