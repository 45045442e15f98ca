-- Frequent, closed and maximal itemsets.

CREATE OR REPLACE VIEW itemset_row AS
SELECT NULL::text[] AS items, 0 AS length, 0 AS count, 0::float8 AS support WHERE false;

CREATE OR REPLACE FUNCTION as_itemset(items text[], count int, baskets int) RETURNS SETOF itemset_row
LANGUAGE sql IMMUTABLE PARALLEL SAFE
BEGIN ATOMIC
    SELECT items, cardinality(items), count, count::float8 / nullif(baskets, 0);
END;

CREATE OR REPLACE FUNCTION frequent_itemsets(
    min_support float8 DEFAULT NULL, min_count bigint DEFAULT NULL, max_length int DEFAULT NULL
) RETURNS SETOF itemset_row
LANGUAGE plpgsql STABLE PARALLEL SAFE SECURITY DEFINER
SET search_path FROM CURRENT SET jit = off SET plan_cache_mode = force_custom_plan AS $$
DECLARE
    m settings := (SELECT s FROM settings AS s);
    needed int := threshold(min_support, min_count, m.baskets);
BEGIN
    IF check_at_least('max_length', max_length, 1) > m.max_length THEN
        RAISE object_not_in_prerequisite_state USING MESSAGE = format(
            'The model keeps itemsets of up to %s items. Ask for no more, or raise that with %s.',
            m.max_length, set_command('--max-length ' || max_length)
        );
    ELSIF m.keep = 'all' THEN
        RETURN QUERY
        SELECT i.* FROM stored_at(needed), as_itemset(items, count, m.baskets) AS i
        WHERE max_length IS NULL OR length <= max_length;
    ELSE
        RETURN QUERY
        SELECT i.* FROM unnest(itemsets_at(needed, '{}', max_length)), as_itemset(items, count, m.baskets) AS i;
    END IF;
END $$;
COMMENT ON FUNCTION frequent_itemsets IS 'The itemsets that reach the thresholds. Open to every reader.';

-- A full store is read in place, so that a query's own conditions reach the table and its indexes.
CREATE OR REPLACE VIEW frequent_itemsets AS
SELECT i.* FROM settings, product_itemset, as_itemset(product_itemset.items, count, baskets) AS i
WHERE keep = 'all' AND product_itemset.count >= floor_at(floors, length)
UNION ALL
SELECT * FROM frequent_itemsets() WHERE (SELECT keep FROM settings) = 'closed';
COMMENT ON VIEW frequent_itemsets IS 'The itemsets at the floor. Open to every reader.';

-- Whether one more item is in `needed` of an itemset's baskets. The first few baskets mostly settle it.
CREATE OR REPLACE FUNCTION extends(own text[], tids int[], needed int) RETURNS boolean
LANGUAGE plpgsql STABLE PARALLEL SAFE
SET search_path FROM CURRENT SET plan_cache_mode = force_generic_plan SET enable_seqscan = off AS $$
DECLARE
    seen int := least(needed, cardinality(tids) - needed + 1) + 1;
    best int;
BEGIN
    LOOP
        seen := least(2 * seen, cardinality(tids));
        best := (
            SELECT coalesce(max(count), 0) FROM (
                SELECT count(*) FROM (SELECT unnest(items) AS item FROM product_basket WHERE tid = ANY (tids[:seen])) AS line
                GROUP BY item HAVING item <> ALL (own)
            ) AS other
        );
        IF best >= needed OR best + cardinality(tids) - seen < needed THEN
            RETURN best >= needed;
        END IF;
    END LOOP;
END $$;

-- The itemsets that reach `needed` and have no superset that keeps their count, or (`maximal`) reaches `needed`.
CREATE OR REPLACE FUNCTION unextended(needed int, maximal boolean) RETURNS SETOF itemset_row
LANGUAGE plpgsql STABLE PARALLEL SAFE
SET search_path FROM CURRENT SET jit = off SET plan_cache_mode = force_custom_plan SET work_mem = '64MB' AS $$
DECLARE
    m settings := (SELECT s FROM settings AS s);
BEGIN
    IF m.keep = 'closed' THEN
        RETURN QUERY
        SELECT i.* FROM stored_at(needed) AS s, as_itemset(items, count, m.baskets) AS i
        WHERE extension_count < CASE WHEN maximal THEN needed ELSE s.count END;
        RETURN;
    END IF;
    RETURN QUERY
    WITH extension AS (
        -- Every row speaks for itself and for each subset one item shorter. Grouping cannot be planned badly.
        SELECT key FROM (
            SELECT key, count AS own, 0 AS longer FROM stored_at(needed)
            UNION ALL
            SELECT key # item_key(unnest(items), m.seed), 0, count FROM stored_at(needed) WHERE cardinality(items) > 1
        ) AS vote
        GROUP BY key HAVING max(longer) < CASE WHEN maximal THEN needed ELSE max(own) END
    )
    SELECT i.* FROM extension JOIN stored_at(needed) AS s USING (key), as_itemset(items, count, m.baskets) AS i
    -- At the length cap no superset is stored, so the baskets have to say.
    WHERE m.max_length IS DISTINCT FROM length OR NOT extends(
        s.items,
        (SELECT flipped(tids, flips) FROM product_tids WHERE product_tids.key = extension.key),
        CASE WHEN maximal THEN needed ELSE s.count END
    );
END $$;

CREATE OR REPLACE FUNCTION closed_itemsets(min_support float8 DEFAULT NULL, min_count bigint DEFAULT NULL)
RETURNS SETOF itemset_row
LANGUAGE sql STABLE PARALLEL SAFE SECURITY DEFINER SET search_path FROM CURRENT
BEGIN ATOMIC
    SELECT * FROM unextended(threshold(min_support, min_count, (SELECT baskets FROM settings)), false);
END;
COMMENT ON FUNCTION closed_itemsets IS 'The frequent itemsets that no superset equals in count. Open to every reader.';

CREATE OR REPLACE FUNCTION maximal_itemsets(min_support float8 DEFAULT NULL, min_count bigint DEFAULT NULL)
RETURNS SETOF itemset_row
LANGUAGE sql STABLE PARALLEL SAFE SECURITY DEFINER SET search_path FROM CURRENT
BEGIN ATOMIC
    SELECT * FROM unextended(threshold(min_support, min_count, (SELECT baskets FROM settings)), true);
END;
COMMENT ON FUNCTION maximal_itemsets IS 'The frequent itemsets with no frequent superset. Open to every reader.';

CREATE OR REPLACE VIEW closed_itemsets AS SELECT * FROM closed_itemsets();
COMMENT ON VIEW closed_itemsets IS 'The closed itemsets at the floor. Open to every reader.';

CREATE OR REPLACE VIEW maximal_itemsets AS SELECT * FROM maximal_itemsets();
COMMENT ON VIEW maximal_itemsets IS 'The maximal itemsets at the floor. Open to every reader.';
