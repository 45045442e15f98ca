-- What the same customer buys on the next trip. Nothing is stored for this, so a late or back-dated basket needs no care.

-- The basket that follows each of these, for those that have one. NULL stands for all baskets.
CREATE FUNCTION _next_baskets(tids int[]) RETURNS TABLE (tid int, next_tid int)
LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path FROM CURRENT SET jit = off SET work_mem = '64MB' AS $$
BEGIN
    RETURN QUERY EXECUTE format($query$
        SELECT * FROM (
            SELECT tid, lead(tid) OVER (PARTITION BY customer COLLATE "C" ORDER BY sold_at, %s) AS next_tid
            FROM (
                SELECT customer, min(sold_at) AS first FROM basket WHERE $1 IS NULL OR tid = ANY ($1) GROUP BY customer
            ) AS buyers
                JOIN (SELECT *, coalesce(key_parts, ARRAY[basket]) AS part FROM basket) AS b USING (customer)
            WHERE sold_at >= first AND cardinality(items) > 0
        ) AS trips
        WHERE next_tid IS NOT NULL AND ($1 IS NULL OR tid = ANY ($1))
    $query$, coalesce(_typed_key(), 'part')) USING tids;
END $$;

-- The items of these baskets, those most beyond chance first. The order is that of the likelihood ratio of an item's
-- count against the count that its support predicts, which needs both many baskets and a high lift.
CREATE FUNCTION _ranked_purchases(tids int[], lowest int, top int, m levels)
RETURNS TABLE (item text, count int, confidence float8, lift float8)
LANGUAGE sql STABLE PARALLEL SAFE
BEGIN ATOMIC
    SELECT code, found, found::float8 / cardinality(tids), lift
    FROM (
        SELECT id, count(*)::int AS found
        FROM (SELECT unnest(items) AS id FROM _contents_of(tids, (m).level)) AS line
        GROUP BY id HAVING count(*) >= lowest
    ) AS counted
        JOIN item ON item.level = (m).level AND item.id = counted.id,
        LATERAL (SELECT found::float8 * (m).baskets / (cardinality(tids)::float8 * item.count)) AS ratio (lift)
    ORDER BY sign(lift - 1) * found * (ln(lift) - 1 + 1 / lift) DESC, found DESC, code COLLATE "C"
    LIMIT top;
END;

CREATE FUNCTION next_purchases(items text[], top int DEFAULT 10, level text DEFAULT NULL)
RETURNS TABLE (item text, count int, confidence float8, lift float8)
LANGUAGE plpgsql STABLE PARALLEL SAFE SECURITY DEFINER
SET search_path FROM CURRENT SET jit = off SET plan_cache_mode = force_custom_plan AS $$
DECLARE
    m levels := _level_of(level);
    following int[];
    lowest int := _least_count();
BEGIN
    PERFORM _require_option('customer', 'next_purchases'), _require_option('time', 'next_purchases'),
        _check_at_least('top', top, 0);
    following := ARRAY(SELECT next_tid FROM _next_baskets(_tids_with(_item_ids(coalesce(items, '{}'), m.level), m.level)));
    RETURN QUERY SELECT * FROM _ranked_purchases(following, lowest, top, m);
END $$;
COMMENT ON FUNCTION next_purchases IS 'What customers who bought all these items buy on their next trip.';
CALL _open_to_readers('next_purchases');

CREATE FUNCTION all_next_purchases(top int DEFAULT 10)
RETURNS TABLE (item text, rank int, next_item text, count int, confidence float8, lift float8)
LANGUAGE plpgsql STABLE PARALLEL SAFE SECURITY DEFINER
SET search_path FROM CURRENT SET jit = off SET work_mem = '64MB' AS $$
DECLARE
    m levels := _level_of(NULL);
BEGIN
    PERFORM _require_option('customer', 'all_next_purchases'), _require_option('time', 'all_next_purchases'),
        _check_at_least('top', top, 0);
    RETURN QUERY
    SELECT i.code, r.ordinality::int, r.item, r.count, r.confidence, r.lift
    FROM (
        SELECT id, array_agg(next_tid) AS following
        FROM (SELECT unnest(items) AS id, next_tid FROM _next_baskets(NULL) JOIN basket USING (tid)) AS line
        GROUP BY id HAVING count(*) >= 2
    ) AS bought
        JOIN item AS i ON i.level = 0 AND i.id = bought.id,
        _ranked_purchases(following, 2, top, m) WITH ORDINALITY AS r;
END $$;
COMMENT ON FUNCTION all_next_purchases IS 'The next purchases of every item, where at least two baskets show them.';
CALL _open_to_readers('all_next_purchases');
