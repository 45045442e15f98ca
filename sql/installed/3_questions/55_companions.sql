-- What belongs with a product. It is counted from the product's own baskets, so neither floor nor store matters.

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
    tids := _latest_tids(CASE WHEN one.count < other.count THEN one.id ELSE other.id END, least(one.count, other.count));
    RETURN (SELECT count(*) FROM basket WHERE tid = ANY (tids) AND one.id = ANY (items) AND other.id = ANY (items));
END $$;

-- How much two things belong together, of which one is in `a` baskets, the other in `c`, and both in `count`.
--
-- It is their cosine, less the part that chance explains, which is nearly all of it for a best-seller. The 2 and the
-- 30 keep the coincidences of rare items from coming first.
CREATE FUNCTION _affinity(count float8, expected float8, a float8, c float8) RETURNS float8
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN (count * count / (count + 2) - expected) / sqrt((a + 30) * (c + 30));

-- The items that are in two or more of these baskets, best first. `share` is less than 1 if the baskets are a sample.
-- An item is `beyond_chance` if its affinity is positive, and its count three standard deviations above the expected.
CREATE FUNCTION _bought_with(tids int[], shop baseline, share float8 DEFAULT 1)
RETURNS TABLE (id int, count int, confidence float8, lift float8, affinity float8, beyond_chance boolean)
LANGUAGE sql STABLE PARALLEL SAFE
BEGIN ATOMIC
    SELECT id, together::int, together / size, (together * (shop).baskets) / (size * alone),
        _affinity(together, expected, size, alone * share),
        together * together > (together + 2) * expected
            AND together - expected > 3 * sqrt(expected * (1 - alone::float8 / (shop).baskets) * (1 - size / (shop).baskets))
    FROM (
        SELECT id, count(*)::float8 AS together
        FROM (SELECT unnest(items) FROM contents WHERE level = (shop).level AND tid = ANY (tids)) AS line (id)
        GROUP BY id HAVING count(*) > 1
    ) AS found,
        _sold(id, shop),
        LATERAL (SELECT cardinality(tids)::float8 AS size) AS own,
        LATERAL (SELECT size * alone / (shop).baskets AS expected) AS chance
    ORDER BY 6 DESC, 5 DESC, place, spelling COLLATE "C";
END;

CREATE FUNCTION _item_code(id int, level int DEFAULT 0) RETURNS SETOF text
LANGUAGE sql STABLE PARALLEL SAFE
BEGIN ATOMIC
    SELECT (SELECT code FROM item WHERE level = $2 AND id = $1) OFFSET 0;
END;

-- A product's categories, by level.
CREATE FUNCTION _categories_of(code text) RETURNS text[]
LANGUAGE sql STABLE PARALLEL SAFE
RETURN (SELECT names FROM category WHERE code = $1);

-- The first level at which there is a category, or NULL.
CREATE FUNCTION _finest_level(names text[]) RETURNS int
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN CASE WHEN cardinality(array_remove(names, NULL)) > 0 THEN array_position(names, (array_remove(names, NULL))[1]) END;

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
