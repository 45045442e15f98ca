-- The count and value of any itemset, from the store where it is there, and otherwise from the baskets.

-- `key` is as in the store: the XOR of the items' hashes. Within one answer, it stands for the itemset. The chance
-- that two of a million itemsets share one is 3 in 100 million.
CREATE TYPE counted_itemset AS (items text[], count int, value numeric, key bigint);

CREATE FUNCTION _key_of(items text[], seed bigint) RETURNS bigint
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN (SELECT coalesce(bit_xor(_item_key(item, seed)), 0) FROM unnest(items) AS item);

-- The stored row of exactly these items, in any order.
CREATE FUNCTION _stored_row(wanted text[], level int DEFAULT 0) RETURNS SETOF stored
LANGUAGE sql STABLE PARALLEL SAFE
BEGIN ATOMIC
    SELECT * FROM stored
    WHERE key = (
            SELECT bit_xor(DISTINCT _item_key(item, (SELECT seed FROM levels WHERE level = $2)))
            FROM unnest(wanted) AS item
        )
        -- `IS TRUE` keeps the planner off the inverted index, which is slow for a best-seller.
        AND (items @> wanted AND items <@ wanted) IS TRUE;
END;

-- The stored rows that reach a count. `highest` rules out most blocks at a glance.
CREATE FUNCTION _stored_at(needed int, level int DEFAULT 0) RETURNS SETOF stored
LANGUAGE sql STABLE PARALLEL SAFE
BEGIN ATOMIC
    SELECT * FROM stored WHERE highest >= needed AND count >= needed AND level = $2;
END;

-- An itemset's count, if the store knows it. In a closed store, it is the highest count of a superset.
-- The planner expects too many of those, and would read every block of counts at each call.
CREATE FUNCTION _stored_count(items text[], level int DEFAULT 0) RETURNS int
LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path FROM CURRENT SET plan_cache_mode = force_generic_plan
SET enable_hashjoin = off SET enable_mergejoin = off SET enable_nestloop = on AS $$
#variable_conflict use_column
BEGIN
    RETURN coalesce(
        (SELECT count FROM _stored_row($1, $2)),
        CASE WHEN (SELECT keep FROM settings) = 'closed'
            THEN (SELECT max(count) FROM stored WHERE items @> $1 AND level = $2) END
    );
END $$;

CREATE FUNCTION _exact_count(items text[], level int DEFAULT 0) RETURNS int
LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path FROM CURRENT SET plan_cache_mode = force_generic_plan AS $$
#variable_conflict use_column
BEGIN
    RETURN coalesce(
        CASE cardinality(items) WHEN 0 THEN (SELECT baskets FROM levels WHERE level = $2)
            ELSE _stored_count(items, $2) END,
        cardinality(_tids_with(_item_ids(items, level), level))
    );
END $$;

-- Some itemsets, counted and valued in one pass over the baskets of a segment, or over the model's if that is NULL.
-- An itemset is tried only on the baskets that hold its two rarest items. A single item has -1 for its second.
CREATE FUNCTION _recounted(itemsets counted_itemset[], level int, segment int[]) RETURNS SETOF counted_itemset
LANGUAGE plpgsql STABLE PARALLEL SAFE
SET search_path FROM CURRENT SET jit = off SET work_mem = '16MB'
SET plan_cache_mode = force_generic_plan SET enable_mergejoin = off SET enable_nestloop = off AS $$
#variable_conflict use_column
BEGIN
    IF cardinality(itemsets) = 0 THEN
        RETURN;
    END IF;
    RETURN QUERY
    WITH wanted AS (
        SELECT key, array_agg(id ORDER BY count, id) AS ids
        FROM (SELECT key, unnest(items) AS code FROM unnest(itemsets)) AS part
            JOIN item USING (code)
        WHERE level = $2
        GROUP BY key
    ), basket_lines AS (
        SELECT items, amounts, ARRAY(
            SELECT id FROM (SELECT unnest(items)) AS line (id)
            WHERE (id IN (SELECT ids[2] FROM wanted WHERE cardinality(ids) > 1)) IS TRUE
        ) AS seconds
        FROM _contents_of(coalesce(segment, ARRAY(
            SELECT DISTINCT unnest(_tids_of_item(id, $2)) FROM (SELECT DISTINCT ids[1] FROM wanted) AS rarest (id) ORDER BY 1
        )), $2)
        OFFSET 0
    ), pair AS (
        SELECT items, amounts, first, unnest(-1 || seconds) AS second
        FROM (SELECT *, unnest(items) AS first FROM basket_lines) AS line
        WHERE (first IN (SELECT ids[1] FROM wanted)) IS TRUE
    ), held AS (
        SELECT key, count(*), sum(CASE WHEN amounts IS NOT NULL THEN (
            SELECT sum(amounts[array_position(items, id)]) FROM (SELECT unnest(ids)) AS own (id)
        ) END) AS amount
        FROM pair JOIN wanted ON (first, second) = (ids[1], coalesce(ids[2], -1))
        WHERE items @> ids
        GROUP BY key
    )
    SELECT items, coalesce(held.count, 0)::int, _as_value(amount), key
    FROM unnest(itemsets) LEFT JOIN held USING (key);
END $$;

CREATE FUNCTION _exact_value(items text[], level int DEFAULT 0) RETURNS numeric
LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path FROM CURRENT SET plan_cache_mode = force_generic_plan AS $$
#variable_conflict use_column
BEGIN
    RETURN CASE WHEN (SELECT valued FROM settings) THEN coalesce((SELECT value FROM _stored_row($1, $2)), (
        SELECT _as_value(coalesce(sum(amounts[array_position(b.items, id)]), 0))
        FROM _item_ids($1, $2) AS ids, _contents_of(_tids_with(ids, $2), $2) AS b, unnest(ids) AS id
    )) END;
END $$;

-- The baskets that hold two products: their stored count, or else a search of the rarer one's baskets.
CREATE FUNCTION _pair_count(one item, other item, seed bigint) RETURNS int
LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path FROM CURRENT AS $$
DECLARE
    together CONSTANT int := (
        SELECT count FROM stored WHERE key = _item_key(one.code, seed) # _item_key(other.code, seed)
            AND (length = 2 AND items @> ARRAY[one.code, other.code]) IS TRUE
    );
    tids int[];
BEGIN
    IF together IS NOT NULL THEN
        RETURN together;
    END IF;
    tids := _tids_of_item(CASE WHEN one.count < other.count THEN one.id ELSE other.id END);
    RETURN (SELECT count(*) FROM basket WHERE tid = ANY (tids) AND one.id = ANY (items) AND other.id = ANY (items));
END $$;
