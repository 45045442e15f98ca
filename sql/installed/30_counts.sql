-- Single baskets, and the count of any itemset.

CREATE OR REPLACE VIEW baskets AS
SELECT tid, basket, items FROM product_basket WHERE cardinality(items) > 0;
COMMENT ON VIEW baskets IS 'Every basket that counts, with its TID.';

CREATE OR REPLACE VIEW complete_itemsets AS
SELECT items, count, flipped(tids, flips) AS tids
FROM product_itemset LEFT JOIN product_tids USING (key)
WHERE count >= (SELECT min_count FROM settings) OR cardinality(items) = 1;
COMMENT ON VIEW complete_itemsets IS 'Every stored itemset with its TID array, rare single items included.';

-- The row of exactly these items, in any order, if it is stored.
CREATE OR REPLACE FUNCTION stored_row(wanted text[]) RETURNS SETOF product_itemset
LANGUAGE sql STABLE PARALLEL SAFE
BEGIN ATOMIC
    SELECT * FROM product_itemset
    WHERE key = (SELECT bit_xor(DISTINCT item_key(item, seed)) FROM unnest(wanted) AS item, settings)
        -- `IS TRUE` keeps the planner off the inverted index, which is slow for a best-seller.
        AND (items @> wanted AND items <@ wanted) IS TRUE;
END;

-- Check the baskets of the rarest item. They are among its TIDs and flips, so those need no merging.
CREATE OR REPLACE FUNCTION baskets_with(items text[]) RETURNS TABLE (basket text)
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SECURITY DEFINER
SET search_path FROM CURRENT SET jit = off SET plan_cache_mode = force_custom_plan AS $$
DECLARE
    wanted ALIAS FOR $1;
    candidates int[] := (
        SELECT tids || flips
        FROM (
            SELECT key, flips FROM unnest(wanted) AS item LEFT JOIN stored_row(ARRAY[item]) ON true
            ORDER BY count NULLS FIRST LIMIT 1
        ) AS rarest JOIN product_tids USING (key)
    );
BEGIN
    RETURN QUERY
    SELECT b.basket FROM baskets AS b
    WHERE (cardinality(wanted) = 0 OR tid = ANY (candidates)) AND b.items @> wanted
    ORDER BY tid;
END $$;
COMMENT ON FUNCTION baskets_with IS 'The keys of the baskets that hold all these items.';

CREATE OR REPLACE FUNCTION count_of(items text[]) RETURNS int
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SECURITY DEFINER
SET search_path FROM CURRENT AS $$
DECLARE
    wanted ALIAS FOR $1;
BEGIN
    RETURN coalesce(
        (SELECT baskets FROM settings WHERE cardinality(wanted) = 0),
        (SELECT count FROM stored_row(wanted)),
        (SELECT count(*) FROM baskets_with(wanted))
    );
END $$;
COMMENT ON FUNCTION count_of IS 'The baskets that hold all these items, even below the floor. Open to every reader.';
