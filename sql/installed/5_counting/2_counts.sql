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
LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path FROM CURRENT AS $$
#variable_conflict use_column
BEGIN
    RETURN coalesce(
        CASE cardinality(items) WHEN 0 THEN (SELECT baskets FROM levels WHERE level = $2)
            ELSE _stored_count(items, $2) END,
        cardinality(_tids_with(_item_ids(items, level), level))
    );
END $$;

-- Some itemsets, counted and valued in one pass over the baskets of a segment, or over the model's if that is NULL.
--
-- Their items are ranked, the most frequent first. An itemset is tried only on the baskets that hold its two rarest,
-- and a single item has 0 for its second. The planner expects a few of those tries where there may be many millions,
-- so it is kept from sorting them.
CREATE FUNCTION _recounted(itemsets counted_itemset[], level int, segment int[]) RETURNS SETOF counted_itemset
LANGUAGE plpgsql STABLE PARALLEL SAFE
SET search_path FROM CURRENT SET jit = off SET work_mem = '32MB' SET plan_cache_mode = force_generic_plan
SET enable_mergejoin = off SET enable_nestloop = off SET enable_sort = off AS $$
#variable_conflict use_column
DECLARE
    by_rank CONSTANT int[] := ARRAY(
        SELECT id FROM item WHERE level = $2 AND code IN (SELECT unnest(items) FROM unnest(itemsets)) ORDER BY count DESC, id
    );
    rank_of int[] := '{}';
BEGIN
    IF cardinality(itemsets) = 0 THEN
        RETURN;
    END IF;
    FOR rank IN 1..cardinality(by_rank) LOOP
        rank_of[by_rank[rank]] := rank;
    END LOOP;
    RETURN QUERY
    WITH wanted AS (
        SELECT key, ranks[1] AS rarest, coalesce(ranks[2], 0) AS second, nullif(ranks[3:], '{}') AS others
        FROM (
            SELECT key, array_agg(rank_of[id] ORDER BY rank_of[id] DESC) AS ranks
            FROM (SELECT key, unnest(items) AS code FROM unnest(itemsets)) AS part JOIN item USING (code)
            WHERE level = $2 GROUP BY key
        ) AS ranked
    ), searched AS (
        SELECT 0 || kept.ranks AS ranks, 0::bigint || kept.amounts AS amounts
        FROM _contents_of(coalesce(segment, ARRAY(
            SELECT DISTINCT unnest(_tids_of_item(by_rank[rarest], $2)) FROM (SELECT DISTINCT rarest FROM wanted) AS each ORDER BY 1
        )), $2), LATERAL (
            SELECT array_agg(rank) AS ranks, array_agg(amount) FILTER (WHERE amount IS NOT NULL) AS amounts
            FROM (SELECT * FROM (SELECT rank_of[unnest(items)], unnest(amounts)) AS line (rank, amount)
                WHERE rank IS NOT NULL ORDER BY rank) AS in_order
        ) AS kept
        OFFSET 0
    ), line AS (
        -- Each with those before it that could be its second. In this order, the next steps stay in the processor's cache.
        SELECT ranks[place] AS rarest, amounts[place] AS amount,
            ranks[:least(place - 1, seconds)] AS ranks, amounts[:least(place - 1, seconds)] AS amounts
        FROM (
            SELECT *, width_bucket((SELECT max(second) FROM wanted), ranks) AS seconds, generate_subscripts(ranks, 1) AS place
            FROM searched
        ) AS each
        WHERE (ranks[place] IN (SELECT rarest FROM wanted)) IS TRUE ORDER BY 1
    ), held AS (
        SELECT key, amount + second_amount + CASE WHEN others IS NULL OR amount IS NULL THEN 0 ELSE (
            SELECT sum(amounts[width_bucket(rank, ranks)])::bigint FROM (SELECT unnest(others)) AS other (rank)
        ) END AS amount
        FROM (SELECT *, unnest(ranks) AS second, unnest(amounts) AS second_amount FROM line) AS pair
            JOIN wanted USING (rarest, second)
        WHERE others IS NULL OR ranks @> others
        OFFSET 0
    )
    SELECT items, coalesce(total.count, 0)::int, _as_value(amount), key
    FROM unnest(itemsets) LEFT JOIN (SELECT key, count(*), sum(amount) AS amount FROM held GROUP BY key) AS total USING (key);
END $$;

CREATE FUNCTION _exact_value(items text[], level int DEFAULT 0) RETURNS numeric
LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path FROM CURRENT AS $$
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
