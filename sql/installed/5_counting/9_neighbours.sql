-- What else some baskets hold. It is counted from those baskets, so neither floor nor store matters.

-- What a list compares an item with: the level's baskets, and each item's count.
--
-- A question about many products needs millions of counts, and an array has them ten times sooner than the index. Item
-- `id` is at `id + 1`. `places` has the order of the codes, to break ties. For few products, both arrays are NULL.
CREATE TYPE baseline AS (level int, baskets int, counts int[], places int[]);

CREATE FUNCTION _baseline(level int, products int) RETURNS baseline
LANGUAGE sql STABLE PARALLEL SAFE
RETURN (
    SELECT (level, (SELECT baskets FROM settings), array_agg(coalesce(count, 0) ORDER BY id), array_agg(place ORDER BY id))::baseline
    FROM generate_series(0, CASE WHEN products >= 10 THEN (SELECT max(id) FROM item WHERE level = $1) END) AS id LEFT JOIN (
        SELECT id, count, rank() OVER (ORDER BY code COLLATE "C")::int AS place FROM item WHERE level = $1
    ) AS sold USING (id)
);

-- An item's count. Ordering by `place, spelling` orders by its code.
CREATE FUNCTION _sold(id int, shop baseline) RETURNS TABLE (alone int, place int, spelling text)
LANGUAGE sql STABLE PARALLEL SAFE
BEGIN ATOMIC
    SELECT (shop).counts[id + 1], (shop).places[id + 1], NULL WHERE (shop).counts IS NOT NULL
    UNION ALL
    SELECT count, NULL, code FROM item WHERE (shop).counts IS NULL AND level = (shop).level AND id = $1
    OFFSET 0;
END;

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
