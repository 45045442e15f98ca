-- The model's tables, as the other scripts read them.

CREATE OR REPLACE VIEW levels AS
SELECT level.level, name, keep, max_length, floors, floors[cardinality(floors)] AS min_count, baskets, items, last_tid,
    seed + (level.level::bigint << 32) AS seed, knowledge_date, valued
FROM level, (SELECT * FROM model LIMIT 1) AS model;

-- The products' row, with a LIMIT that tells the planner so even before the tables are analyzed.
CREATE OR REPLACE VIEW settings AS SELECT * FROM levels WHERE level = 0 LIMIT 1;

-- A level's floor for itemsets of so many items.
CREATE OR REPLACE FUNCTION floor_at(floors int[], length int) RETURNS int
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN floors[least(greatest(length - 1, 1), cardinality(floors))];

-- The hash of an item. An itemset's key is the XOR of its items'.
CREATE OR REPLACE FUNCTION item_key(item text, seed bigint) RETURNS bigint
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN hashtextextended(item COLLATE "C", seed);

-- Amounts are stored in millionths.
CREATE OR REPLACE FUNCTION as_value(amount numeric) RETURNS numeric
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN trim_scale(amount * 0.000001);

CREATE OR REPLACE VIEW stored AS
SELECT key, tally.level, items, length, count, tier, extension_count, amount, as_value(amount) AS value
FROM itemset JOIN tally USING (key);

CREATE OR REPLACE VIEW contents AS
SELECT 0::smallint AS level, tid, items, amounts FROM basket WHERE cardinality(items) > 0
UNION ALL
SELECT level, tid, items, amounts FROM category_basket WHERE level > 0;
