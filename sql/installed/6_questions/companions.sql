-- What belongs with a product.

CREATE TYPE companion AS (
    code text, count int, confidence float8, lift float8, affinity float8, beyond_chance boolean
);

-- The best companions of a product or a category. A category's own products are in its baskets as a matter
-- of course, so they are left out.
--
-- A function like this one, with its COST, does one item's work. The one that calls it for each row of `item` lets the
-- server share many rows among its parallel workers.
CREATE FUNCTION _best_companions(own item, most bigint, shop baseline) RETURNS SETOF companion
LANGUAGE sql STABLE PARALLEL SAFE COST 40000 ROWS 10 SET enable_seqscan = off
BEGIN ATOMIC
    SELECT code, count, confidence, lift, affinity, beyond_chance
    FROM _tids_of_item((own).id, (own).level) AS tids, _bought_with(tids, shop), _item_code(id, (shop).level) AS code
    WHERE (own).level = 0 OR (shop).level > 0 OR (_categories_of(code))[(own).level] IS DISTINCT FROM (own).code
    LIMIT most;
END;

CREATE FUNCTION _best_companions_of_each(codes text[], levels int[], most bigint, shop baseline)
RETURNS TABLE (subject text, subject_level int, sales int, found companion)
LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path FROM CURRENT SET plan_cache_mode = force_custom_plan
SET enable_nestloop = on SET min_parallel_table_scan_size = 0 AS $$
BEGIN
    RETURN QUERY
    SELECT own.code, own.level::int, own.count, _best_companions(own, most, shop) FROM item AS own
    WHERE own.code = ANY (codes) AND own.level = ANY (levels);
END $$;

CREATE TYPE companion_row AS (
    item text, rank int, companion text, count int, confidence float8, lift float8, via text
);

-- A list has the product's own companions beyond chance, and if it has none or few sales, then those of its finest
-- category. If there are neither, it has the one that comes closest. One more is sought than is wanted, since the
-- product itself, or its own category, may be among them.
CREATE FUNCTION companions(item text DEFAULT NULL, top int DEFAULT 10, level text DEFAULT NULL)
RETURNS SETOF companion_row
LANGUAGE plpgsql STABLE PARALLEL SAFE SECURITY DEFINER
SET search_path FROM CURRENT SET jit = off SET plan_cache_mode = force_generic_plan
SET enable_nestloop = off SET work_mem = '32MB' AS $$
#variable_conflict use_column
DECLARE
    wanted CONSTANT int := (_level_of($3)).level;
    most CONSTANT bigint := coalesce(_check_at_least('top', top, 0), 10);
    products CONSTANT text[] := CASE WHEN $1 IS NULL THEN ARRAY(SELECT code FROM item WHERE level = 0) ELSE ARRAY[$1] END;
    shop CONSTANT baseline := _baseline(wanted, cardinality(products));
BEGIN
    RETURN QUERY
    WITH product AS MATERIALIZED (
        SELECT code AS product, names, CASE wanted WHEN 0 THEN code ELSE names[wanted] END AS itself,
            _finest_level(names) AS finest
        FROM unnest(products) AS code, _categories_of(code) AS names
    ), own AS (
        SELECT product, sales, (found).*
        FROM _best_companions_of_each(products, '{0}', most + 1, shop) JOIN product ON product = subject
        WHERE (found).code IS DISTINCT FROM itself
    ), short AS (
        SELECT product, itself, finest, names[finest] AS via
        FROM product
            LEFT JOIN (SELECT product, sales, count(*) FROM own WHERE beyond_chance GROUP BY 1, 2) AS listed USING (product)
        WHERE finest IS NOT NULL AND (count IS NULL OR count < most AND sales < 100)
    ), borrowed AS (
        SELECT product, sales, (found).*, via
        FROM short JOIN _best_companions_of_each(
            ARRAY(SELECT DISTINCT via FROM short), ARRAY(SELECT DISTINCT finest FROM short), most + 1, shop
        ) ON (subject, subject_level) = (via, finest)
        WHERE (found).beyond_chance AND (found).code IS DISTINCT FROM itself
    ), merged AS (
        SELECT DISTINCT ON (product COLLATE "C", code COLLATE "C") *
        FROM (SELECT *, NULL AS via FROM own UNION ALL SELECT * FROM borrowed) AS either
        ORDER BY product COLLATE "C", code COLLATE "C", beyond_chance DESC, via IS NULL DESC
    )
    SELECT product, rank::int, code, count, confidence, lift, via
    FROM (
        SELECT *, row_number() OVER (
            PARTITION BY product COLLATE "C" ORDER BY beyond_chance DESC, via IS NULL DESC, affinity DESC, code COLLATE "C"
        ) AS rank
        FROM merged
    ) AS ranked
    WHERE rank <= most AND (beyond_chance OR rank = 1)
    ORDER BY product COLLATE "C", rank;
END $$;
COMMENT ON FUNCTION companions IS 'What belongs with a product, or with each product, best first.';
CALL _open_to_readers('companions');
