-- What the same customer buys on the next trip. Nothing is stored for this, so a late or back-dated basket needs no care.

-- The basket that follows each of these, for those that have one. NULL stands for all baskets. Only a stretch of each
-- customer's trips is read: from the first of these to the trip after the last.
CREATE FUNCTION _next_baskets(tids int[]) RETURNS TABLE (tid int, next_tid int)
LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path FROM CURRENT SET jit = off SET work_mem = '64MB' AS $$
BEGIN
    RETURN QUERY EXECUTE format($query$
        SELECT * FROM (
            SELECT tid, lead(tid) OVER (PARTITION BY customer COLLATE "C" ORDER BY sold_at, %s) AS next_tid
            FROM (
                SELECT customer AS buyer, min(sold_at) AS first, max(sold_at) AS last FROM basket
                WHERE $1 IS NULL OR tid = ANY ($1) GROUP BY customer
            ) AS buyers, LATERAL (
                SELECT *, coalesce(key_parts, ARRAY[basket]) AS part FROM basket
                WHERE customer = buyer AND cardinality(items) > 0 AND sold_at BETWEEN first AND coalesce((
                    SELECT min(sold_at) FROM basket WHERE customer = buyer AND sold_at > last AND cardinality(items) > 0
                ), last)
                OFFSET 0
            ) AS b
        ) AS trips
        WHERE next_tid IS NOT NULL AND ($1 IS NULL OR tid = ANY ($1))
    $query$, coalesce(_typed_key(), 'part')) USING tids;
END $$;

-- The items of these next baskets. Chance gives a basket an item as often as the others of its size have it.
CREATE FUNCTION _ranked_purchases(tids int[], fewest int, top bigint, shop baseline)
RETURNS TABLE (rank int, item text, count int, confidence float8, lift float8, customers int, weak boolean)
LANGUAGE sql STABLE PARALLEL SAFE
BEGIN ATOMIC
    SELECT rank, code, count, confidence, count::float8 * (shop).model.baskets / (cardinality(tids)::float8 * alone), customers, weak
    FROM _neighbours(
        tids, shop, ARRAY(SELECT coalesce(1 / nullif(baskets, 0)::float8, 0) FROM unnest((shop).band_baskets) AS baskets),
        coalesce(_check_at_least('top', top, 0), 10), fewest => fewest, by_count => true
    );
END;

CREATE FUNCTION next_purchases(items text[], top int DEFAULT 10, level text DEFAULT NULL)
RETURNS TABLE (item text, count int, confidence float8, lift float8, customers int, weak boolean)
LANGUAGE plpgsql STABLE PARALLEL SAFE SECURITY DEFINER SET search_path FROM CURRENT SET jit = off AS $$
DECLARE
    shop CONSTANT baseline := _baseline(_level_of(level));
    following int[];
BEGIN
    PERFORM _require_option('customer', 'next_purchases'), _require_option('time', 'next_purchases');
    following := ARRAY(SELECT next_tid FROM _next_baskets(_tids_with(_item_ids(coalesce(items, '{}'), shop.level), shop.level)));
    RETURN QUERY
    SELECT r.item, r.count, r.confidence, r.lift, r.customers, r.weak FROM _ranked_purchases(following, shop.fewest_shown, top, shop) AS r;
END $$;
COMMENT ON FUNCTION next_purchases IS 'What customers who bought all these items buy on their next trip.';
CALL _open_to_readers('next_purchases');

CREATE TYPE next_purchase AS (
    item text, rank int, next_item text, count int, confidence float8, lift float8, customers int, weak boolean
);

-- One product's next purchases. `next_of` has each basket's next at its TID, or 0.
CREATE FUNCTION _purchases_after(own item, next_of int[], top int, shop baseline) RETURNS SETOF next_purchase
LANGUAGE sql STABLE PARALLEL SAFE COST 40000 ROWS 10
BEGIN ATOMIC
    SELECT (own).code, ranked.*
    FROM array_remove(ARRAY(SELECT next_of[unnest(_tids_of_item((own).id))]), 0) AS following,
        _ranked_purchases(following, 2, top, shop) AS ranked;
END;

-- As in `_companions_of_each`, the server can share the products among its parallel workers.
CREATE FUNCTION all_next_purchases(top int DEFAULT 10) RETURNS SETOF next_purchase
LANGUAGE plpgsql STABLE PARALLEL SAFE SECURITY DEFINER
SET search_path FROM CURRENT SET jit = off SET work_mem = '64MB' SET plan_cache_mode = force_custom_plan
SET min_parallel_table_scan_size = 0 AS $$
DECLARE
    m CONSTANT levels := _level_of(NULL);
    shop CONSTANT baseline := _baseline(m, many => true);
    next_of int[];
BEGIN
    PERFORM _require_option('customer', 'all_next_purchases'), _require_option('time', 'all_next_purchases');
    next_of := ARRAY(
        SELECT coalesce(next_tid, 0) FROM generate_series(1, m.last_tid) AS tid LEFT JOIN _next_baskets(NULL) USING (tid) ORDER BY tid
    );
    RETURN QUERY
    SELECT (next).* FROM (SELECT _purchases_after(item, next_of, top, shop) FROM item WHERE level = 0 AND count >= 2) AS each (next)
    ORDER BY (next).item COLLATE "C", (next).rank;
END $$;
COMMENT ON FUNCTION all_next_purchases IS 'The next purchases of every item, where at least two baskets show them.';
CALL _open_to_readers('all_next_purchases');
