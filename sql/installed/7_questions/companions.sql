-- What belongs with a product.

-- The companions of each of these products or categories. A subject is no companion of its own, and nor is anything that
-- shares a product with it: those are in its baskets as a matter of course.
--
-- `_neighbours`, with its COST, does one item's work. Calling it for each row of `item` lets the server share many rows
-- among its parallel workers.
CREATE FUNCTION _companions_of_each(codes text[], levels int[], most bigint, shop baseline)
RETURNS TABLE (subject text, subject_level int, found neighbour)
LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path FROM CURRENT SET plan_cache_mode = force_custom_plan
SET enable_nestloop = on SET min_parallel_table_scan_size = 0 AS $$
BEGIN
    RETURN QUERY
    SELECT code, level::int, _neighbours(
        _covered(_tids_of_item(id, level), shop), shop, shop.pair_chances, most,
        _item_ids(_overlapping(code, level, shop.level), shop.level)
    )
    FROM item WHERE code = ANY (codes) AND level = ANY (levels);
END $$;

CREATE TYPE companion_row AS (
    item text, rank int, companion text, count int, confidence float8, lift float8, via text,
    adjusted_lift float8, customers int, weak boolean
);

-- A list has the product's own companions that pass the test of evidence, and then its other leads. If it has none or few
-- sales, the leads of its finest category follow. If there are neither, it has the one item that comes closest.
CREATE FUNCTION companions(
    item text DEFAULT NULL, top int DEFAULT 10, level text DEFAULT NULL,
    groups text[] DEFAULT NULL, since date DEFAULT NULL, until date DEFAULT NULL
) RETURNS SETOF companion_row
LANGUAGE plpgsql STABLE PARALLEL SAFE SECURITY DEFINER
SET search_path FROM CURRENT SET jit = off SET plan_cache_mode = force_generic_plan
SET enable_nestloop = off SET work_mem = '32MB' AS $$
#variable_conflict use_column
DECLARE
    most CONSTANT bigint := coalesce(_check_at_least('top', top, 0), 10);
    products CONSTANT text[] := CASE WHEN $1 IS NULL THEN ARRAY(SELECT code FROM item WHERE level = 0) ELSE ARRAY[$1] END;
    shop CONSTANT baseline := _baseline(_level_of($3), _segment('companions', NULL, groups, since, until), $1 IS NULL);
BEGIN
    RETURN QUERY
    WITH own AS (
        SELECT subject AS product, (found).*, (found).is_lead OR NOT (found).weak AS is_listed
        FROM _companions_of_each(products, '{0}', most, shop)
    ), short AS (
        SELECT product, names, finest, names[finest] AS via
        FROM unnest(products) AS product
            CROSS JOIN _categories_of(product) AS names CROSS JOIN _finest_level(names) AS finest
            LEFT JOIN (
                SELECT product, count(*) AS listed, max(round(count / confidence)) AS sales FROM own WHERE is_listed GROUP BY 1
            ) AS so_far USING (product)
        WHERE finest IS NOT NULL AND (listed IS NULL OR listed < most AND sales < 100)
    ), borrowed AS (
        SELECT product, (found).*, true AS is_listed, via
        FROM short JOIN _companions_of_each(
            ARRAY(SELECT DISTINCT via FROM short), ARRAY(SELECT DISTINCT finest FROM short), most, shop
        ) ON (subject, subject_level) = (via, finest)
        WHERE (found).is_lead OR NOT (found).weak
    ), merged AS (
        SELECT DISTINCT ON (product COLLATE "C", code COLLATE "C") *
        FROM (SELECT *, NULL AS via FROM own UNION ALL SELECT * FROM borrowed) AS either
        ORDER BY product COLLATE "C", code COLLATE "C", is_listed DESC, via IS NULL DESC
    ), ranked AS (
        SELECT *, row_number() OVER (PARTITION BY product COLLATE "C" ORDER BY is_listed DESC, via IS NULL DESC, rank)::int AS place
        FROM merged
    )
    SELECT product, place, code, count, confidence, count::float8 * shop.baskets / (round(count / confidence) * alone), via,
        adjusted_lift, customers, weak OR via IS NOT NULL
    FROM ranked WHERE place <= most AND (is_listed OR place = 1)
    ORDER BY product COLLATE "C", place;
END $$;
COMMENT ON FUNCTION companions IS 'What belongs with a product, or with each product, best first.';
CALL _open_to_readers('companions');
