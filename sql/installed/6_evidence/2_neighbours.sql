-- What else some baskets hold. It is counted from those baskets, so neither floor nor store matters.

-- How much two things belong together, of which one is in `a` baskets, the other in `c`, and both in `count`.
--
-- It is their cosine, less the part that chance explains, which is nearly all of it for a best-seller. The 2 and the
-- 30 keep the coincidences of rare items from coming first.
CREATE FUNCTION _affinity(count float8, expected float8, a float8, c float8) RETURNS float8
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN (count * count / (count + 2) - expected) / sqrt((a + 30) * (c + 30));

-- The items that are in `fewest` of these baskets, best first. `share` is less than 1 if the baskets are a sample.
--
-- A `lead` has a positive affinity, and a count three standard deviations above the expected. That is a quick first
-- sieve, and no evidence.
CREATE FUNCTION _bought_with(tids int[], shop baseline, share float8 DEFAULT 1, fewest int DEFAULT 2)
RETURNS TABLE (id int, count int, alone int, affinity float8, is_lead boolean)
LANGUAGE sql STABLE PARALLEL SAFE
BEGIN ATOMIC
    SELECT id, together::int, alone, _affinity(together, expected, size, alone * share),
        together * together > (together + 2) * expected
            AND together - expected > 3 * sqrt(expected * (1 - alone::float8 / (shop).baskets) * (1 - size / (shop).baskets))
    FROM (
        SELECT id, count(*)::float8 AS together
        FROM (SELECT unnest(items) FROM contents WHERE level = (shop).level AND tid = ANY (tids)) AS line (id)
        GROUP BY id HAVING count(*) >= fewest
    ) AS found,
        _sold(id, shop),
        LATERAL (SELECT cardinality(tids)::float8 AS size) AS own,
        LATERAL (SELECT size * alone / (shop).baskets AS expected) AS chance
    ORDER BY 5 DESC, 4 DESC, place, spelling COLLATE "C";
END;

CREATE TYPE neighbour AS (
    rank int, code text, count int, confidence float8, alone int, is_lead boolean, adjusted_lift float8, customers int, weak boolean
);

-- The `most` best of those items, put to the test of evidence. Those that pass come first, then the other leads, and
-- then the rest, each by affinity or `by_count`.
--
-- `chances` has, for each band, the chance that one of these baskets holds a given line of that band. A shortlist is
-- adjusted for size, and its customers are counted, only until the list is full. Planning this takes as long as a
-- rare product's answer, so it is PL/pgSQL, which keeps its plan.
CREATE FUNCTION _neighbours(
    tids int[], shop baseline, chances float8[], most bigint, unwanted int[] DEFAULT '{}', fewest int DEFAULT 2, by_count boolean DEFAULT false
) RETURNS SETOF neighbour
LANGUAGE plpgsql STABLE PARALLEL SAFE COST 40000 ROWS 10 SET search_path FROM CURRENT SET plan_cache_mode = force_generic_plan AS $$
#variable_conflict use_column
BEGIN
    RETURN QUERY
    WITH held AS MATERIALIZED (
        -- The copy unpacks a long basket once, and not at every look.
        SELECT items || '{}'::int[] AS items, customer FROM basket WHERE (shop).level = 0 AND tid = ANY (tids)
        UNION ALL
        SELECT items, (SELECT customer FROM basket WHERE tid = c.tid AND (shop).knows_most_customers IS NOT NULL)
        FROM category_basket AS c WHERE (shop).level > 0 AND level = (shop).level AND tid = ANY (tids)
    ), sizes AS MATERIALIZED (
        SELECT array_agg(coalesce(baskets, 0)::int ORDER BY band) AS own_bands
        FROM generate_subscripts(chances, 1) AS band
            LEFT JOIN (SELECT _size_band(cardinality(items)) AS band, count(*) AS baskets FROM held GROUP BY 1) AS counted USING (band)
    ), shortlist AS (
        SELECT * FROM (
            SELECT *, row_number() OVER () AS place FROM _bought_with(tids, shop, 1, fewest) WHERE id <> ALL (unwanted)
            LIMIT greatest(most, 100)
        ) AS best
        ORDER BY CASE WHEN by_count THEN count END DESC, place
    ), adjusted AS MATERIALIZED (
        SELECT shortlist.*, code, count / nullif(expected, 0) AS adjusted_lift,
            _belong_together(count, expected, cardinality(tids)::float8 * alone / (shop).baskets, (shop).model.items) AS beyond_chance
        FROM shortlist, _spread(id, shop), _expected((TABLE sizes), bands, chances) AS expected
    ), judged AS NOT MATERIALIZED (
        SELECT adjusted.*, customers, enough FROM adjusted, LATERAL (
            SELECT array_agg(customer) FROM held WHERE (shop).knows_most_customers IS NOT NULL AND id = ANY (items)
        ) AS sharing (of_baskets), _buyers(of_baskets, (shop).knows_most_customers, (shop).fewest_shown)
    ), strong AS (
        SELECT * FROM judged WHERE beyond_chance AND enough LIMIT most
    )
    SELECT row_number() OVER ()::int, code, count, count::float8 / cardinality(tids), alone, is_lead, adjusted_lift, customers, weak
    FROM (
        SELECT *, false AS weak FROM strong
        UNION ALL
        SELECT *, true FROM judged WHERE is_lead AND id NOT IN (SELECT id FROM strong)
        UNION ALL
        SELECT *, true FROM judged WHERE NOT is_lead AND id NOT IN (SELECT id FROM strong)
    ) AS listed
    LIMIT most;
END $$;
