-- What can stand in for a product. Being seldom bought together is no sign of that: flavours of one product often
-- are, and things for different kinds of trip never are.

CREATE TYPE likeness AS (id int, other int, score float8);

-- What more of an item's latest buyers have bought, on their last 20 trips, than chance would have it.
--
-- What was in the same basket as the item may be a companion. So that basket counts half, and the trips apart from the
-- item must agree, if they are enough to tell. Each buyer has two bits, for any trip and for one apart, so that one
-- pass over the lines counts an item's distinct buyers.
CREATE FUNCTION _also_bought(asked int, shop baseline) RETURNS SETOF likeness
LANGUAGE sql STABLE PARALLEL SAFE COST 40000 ROWS 50
BEGIN ATOMIC
    WITH latest AS MATERIALIZED (
        SELECT _latest_tids(asked, 300) AS tids
    ), buyers AS (
        SELECT row_number() OVER ()::int AS buyer, customer FROM basket
        WHERE tid = ANY ((TABLE latest)::int[]) AND customer IS NOT NULL GROUP BY customer
    ), trip AS MATERIALIZED (
        SELECT buyer, items, apart, set_bit(set_bit(0::bit(600), 2 * buyer - 2, 1), 2 * buyer - 1, apart) AS marks
        FROM buyers, LATERAL (
            SELECT items, (asked <> ALL (items))::int AS apart FROM basket
            WHERE customer = buyers.customer ORDER BY sold_at DESC, tid DESC LIMIT 20
        ) AS own
    ), total AS MATERIALIZED (
        SELECT max(buyer) AS all_buyers, (count(*) + sum(apart)) / 2::float8 AS trips, sum(apart) AS trips_apart,
            cardinality((TABLE latest)) AS sales
        FROM trip
    ), shared AS (
        -- One buyer is too few, who has one bit, or two after a trip apart.
        SELECT id, bit_count(bit_or(marks)) / 2::float8 AS buyers, sum(apart) AS apart
        FROM (SELECT unnest(items) AS id, apart, marks FROM trip) AS line
        GROUP BY id HAVING bit_count(bit_or(marks)) > 1 + least(sum(apart), 1) AND id <> asked
    ), best AS (
        SELECT id, _affinity(buyers, all_buyers * (1 - exp(-trips * support / all_buyers)), sales, alone) AS score
        FROM total, shared, _sold(id, shop), LATERAL (SELECT alone::float8 / (shop).baskets AS support) AS sold
        WHERE trips_apart * support < 10 OR apart > 1.5 * trips_apart * support
        ORDER BY score DESC, place, spelling COLLATE "C" LIMIT 50
    )
    SELECT asked, id, score FROM best WHERE score > 0;
END;

-- An item's eight best companions, in up to 500 of its baskets. Those are spread out, or a season would decide.
CREATE FUNCTION _closest_companions(own item, shop baseline) RETURNS SETOF likeness
LANGUAGE sql STABLE PARALLEL SAFE COST 40000 ROWS 8
BEGIN ATOMIC
    SELECT (own).id, id, affinity
    FROM _latest_tids((own).id, 10000) AS tids, least(cardinality(tids), 500) AS size, LATERAL (
        SELECT array_agg(tids[(step * cardinality(tids) + size - 1) / size]) FROM generate_series(1, size) AS step
    ) AS spread (sample), _bought_with(sample, shop, size::float8 / (own).count)
    WHERE id <> (own).id AND count > 2 AND is_lead LIMIT 8;
END;

-- One of those two lists for each of these items.
CREATE FUNCTION _related(ids int[], by_customers boolean, shop baseline) RETURNS SETOF likeness
LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path FROM CURRENT SET plan_cache_mode = force_custom_plan
SET enable_nestloop = on SET min_parallel_table_scan_size = 0 AS $$
BEGIN
    RETURN QUERY
    SELECT (best).* FROM (
        SELECT _also_bought(id, shop) FROM item WHERE by_customers AND level = 0 AND id = ANY (ids)
        UNION ALL
        SELECT _closest_companions(item, shop) FROM item WHERE NOT by_customers AND level = 0 AND id = ANY (ids)
    ) AS either (best);
END $$;

-- The companions of each item's companions. Each companion has the same weight to share out among its own.
CREATE FUNCTION _alike_by_companions(ids int[], shop baseline) RETURNS SETOF likeness
LANGUAGE sql STABLE PARALLEL SAFE
BEGIN ATOMIC
    WITH first_step AS MATERIALIZED (
        SELECT * FROM _related(ids, false, shop)
    ), second_step AS (
        SELECT id, other, score / sqrt(sum(score * score) OVER (PARTITION BY id)) AS score FROM (
            SELECT * FROM first_step
            UNION ALL
            SELECT * FROM _related(ARRAY(SELECT other FROM first_step EXCEPT SELECT unnest(ids)), false, shop)
        ) AS step
    )
    SELECT a.id, b.other, sum(a.score * b.score) FROM first_step AS a JOIN second_step AS b ON b.id = a.other
    WHERE b.other <> a.id GROUP BY a.id, b.other;
END;

-- The finest level at which two products have the same category, or NULL.
CREATE FUNCTION _shared_level(one text[], other text[]) RETURNS int
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE AS $$
BEGIN
    FOR level IN 1..cardinality(one) LOOP
        IF one[level] = other[level] THEN
            RETURN level;
        END IF;
    END LOOP;
    RETURN NULL;
END $$;

-- The best substitutes of these products, among those in at least `needed` baskets.
--
-- Companions are asked only where customers say nothing for lack of known buyers.
-- A product that has a category gets only the nearest by category, and the best-sellers of its finest category are
-- candidates even without a score. The planner cannot guess the steps' sizes, so it is told to hash its joins.
CREATE FUNCTION _ranked_substitutes(products text[], top bigint, needed int)
RETURNS TABLE (item text, rank int, substitute text, distance int, score float8)
LANGUAGE plpgsql STABLE PARALLEL SAFE
SET search_path FROM CURRENT SET jit = off SET plan_cache_mode = force_generic_plan
SET enable_nestloop = off SET work_mem = '16MB' AS $$
#variable_conflict use_column
DECLARE
    ids CONSTANT int[] := _item_ids(products);
    shop CONSTANT baseline := _baseline(_level_of(NULL), many => cardinality(ids) >= 10);
    with_customers CONSTANT boolean := shop.knows_most_customers IS NOT NULL;
BEGIN
    RETURN QUERY
    WITH by_customers AS (
        SELECT * FROM _related(ids, true, shop) WHERE with_customers
    ), scored AS (
        SELECT * FROM by_customers
        UNION ALL
        SELECT * FROM _alike_by_companions(ARRAY(
            SELECT id FROM (SELECT unnest(ids) EXCEPT SELECT id FROM by_customers) AS rest (id)
            WHERE NOT with_customers OR (SELECT count(customer) FROM basket WHERE tid = ANY (_latest_tids(id, 300))) < 20
        ), shop)
    ), product AS MATERIALIZED (
        SELECT _item_id(code) AS id, code AS product, names, _finest_level(names) AS finest
        FROM unnest(products) AS code, _categories_of(code) AS names
    ), best_seller AS (
        SELECT finest, name, other FROM (
            SELECT finest, name, sold.id AS other,
                row_number() OVER (PARTITION BY finest, name ORDER BY count DESC, code COLLATE "C") AS place
            FROM (SELECT DISTINCT finest, names[finest] AS name FROM product WHERE finest IS NOT NULL) AS shelf,
                unnest(_overlapping(name, finest, 0)) AS shelved (code),
                LATERAL (SELECT id, count FROM item WHERE level = 0 AND code = shelved.code OFFSET 0) AS sold
        ) AS neighbour
        WHERE place - 1 <= top
    ), candidate AS (
        SELECT other, product, names, finest, score FROM scored JOIN product USING (id)
        UNION ALL
        SELECT other, product, names, product.finest, 0
        FROM product JOIN best_seller ON (best_seller.finest, name) = (product.finest, names[product.finest])
    ), placed AS (
        SELECT product, code, count, score, finest IS NULL AS uncategorised,
            _shared_level(names, (SELECT names FROM category WHERE code = sold.code AND finest IS NOT NULL)) AS distance
        FROM (
            SELECT DISTINCT ON (other, product COLLATE "C") * FROM candidate ORDER BY other, product COLLATE "C", score DESC
        ) AS pair, LATERAL (SELECT code, count FROM item WHERE level = 0 AND id = other OFFSET 0) AS sold
        WHERE code <> product AND count >= needed
        OFFSET 0
    )
    SELECT product, rank, code, distance, score FROM (
        SELECT *, min(distance) OVER (PARTITION BY product COLLATE "C") AS nearest, row_number() OVER (
            PARTITION BY product COLLATE "C" ORDER BY distance, score DESC, count DESC, code COLLATE "C"
        )::int AS rank
        FROM placed
    ) AS ranked
    WHERE rank <= top AND (uncategorised OR distance = nearest);
END $$;

-- How often two products are bought together, beside chance. The p-value is the chance of so few baskets or fewer.
CREATE FUNCTION _shortfall(pair text[], m levels) RETURNS TABLE (count int, expected float8, lift float8, p_value float8)
LANGUAGE sql STABLE PARALLEL SAFE
BEGIN ATOMIC
    SELECT together, a * c / n, together * n / nullif(a * c, 0),
        _from_ln(_ln_tail(least(a, c) - together, least(a, c), n - greatest(a, c), n))
    FROM (
        SELECT _shown_count(_pair_count(one, other, (m).seed), 2), coalesce(one.count, 0)::float8,
            coalesce(other.count, 0)::float8, (m).baskets::float8
        FROM (SELECT) AS even_if_unsold
            LEFT JOIN item AS one ON one.level = 0 AND one.code = pair[1]
            LEFT JOIN item AS other ON other.level = 0 AND other.code = pair[2]
        OFFSET 0
    ) AS counted (together, a, c, n);
END;

-- A product's known customers.
CREATE FUNCTION _customers(code text) RETURNS text[]
LANGUAGE sql STABLE PARALLEL SAFE
RETURN ARRAY(
    SELECT DISTINCT customer COLLATE "C" FROM basket
    WHERE _has_option('customer') AND tid = ANY ((SELECT _tids_of_item(_item_id(code)))::int[]) AND customer IS NOT NULL
);

CREATE FUNCTION substitutes(min_support float8 DEFAULT NULL, containing text[] DEFAULT NULL, top bigint DEFAULT NULL)
RETURNS TABLE (items text[], count int, expected float8, lift float8, p_value float8, shared_customers int)
LANGUAGE plpgsql STABLE PARALLEL SAFE SECURITY DEFINER SET search_path FROM CURRENT SET jit = off AS $$
#variable_conflict use_column
DECLARE
    m CONSTANT levels := _level_of(NULL);
    needed CONSTANT int := _threshold(min_support, NULL, m.baskets);
    wanted CONSTANT text[] := _sorted_items(containing);
    products text[] := wanted;
    each_gets bigint := coalesce(_check_at_least('top', top, 0), 10);
BEGIN
    IF cardinality(wanted) = 0 THEN
        each_gets := 3;
        products := ARRAY(
            SELECT code FROM item WHERE level = 0 AND count >= coalesce(needed, 1)
            ORDER BY count DESC, code COLLATE "C" LIMIT CASE WHEN needed IS NULL THEN 20 END
        );
    END IF;
    RETURN QUERY
    WITH best AS (
        SELECT _sorted_items(ARRAY[item, substitute]) AS pair, min(distance) AS distance, max(score) AS score, min(rank) AS rank
        FROM _ranked_substitutes(products, each_gets, coalesce(needed, 1)) WHERE cardinality(wanted) < 2
        GROUP BY 1
        UNION ALL
        SELECT wanted, NULL, NULL, NULL WHERE cardinality(wanted) = 2 AND -1 <> ALL (_item_ids(wanted))
    ), shown AS (
        SELECT * FROM best, _shortfall(pair, m) ORDER BY distance, score DESC, rank, p_value, pair COLLATE "C" LIMIT top
    ), buyers AS MATERIALIZED (
        SELECT code, _customers(code) AS customers FROM (SELECT DISTINCT unnest(pair) AS code FROM shown) AS listed
    )
    SELECT pair, count, expected, lift, p_value, CASE WHEN _has_option('customer') AND (shared > 1 OR _least_count() = 1) THEN shared END
    FROM shown JOIN buyers AS one ON one.code = pair[1] JOIN buyers AS other ON other.code = pair[2], LATERAL (
        SELECT count(*)::int AS shared FROM (SELECT unnest(one.customers) INTERSECT SELECT unnest(other.customers)) AS common
    ) AS counted
    ORDER BY distance, score DESC, rank, p_value, pair COLLATE "C";
END $$;
COMMENT ON FUNCTION substitutes IS 'Pairs of products that can stand in for each other, best first.';
CALL _open_to_readers('substitutes');

CREATE FUNCTION substitutes_by_item(top bigint DEFAULT 3)
RETURNS TABLE (item text, rank int, substitute text)
LANGUAGE sql STABLE PARALLEL SAFE SECURITY DEFINER SET search_path FROM CURRENT SET jit = off
BEGIN ATOMIC
    SELECT item, rank, substitute
    FROM _ranked_substitutes(ARRAY(SELECT code FROM item WHERE level = 0), coalesce(_check_at_least('top', top, 0), 3), 1)
    ORDER BY item COLLATE "C", rank;
END;
COMMENT ON FUNCTION substitutes_by_item IS 'Every product''s substitutes, best first.';
CALL _open_to_readers('substitutes_by_item');
