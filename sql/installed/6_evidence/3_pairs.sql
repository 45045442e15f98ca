-- The pairs that really belong together, and a short list of them.

-- The rarer item is the antecedent, which gives the more confident rule. `rest_count` is for a comparison.
CREATE TYPE pair AS (
    antecedent text, consequent text, count int, antecedent_count int, consequent_count int, value numeric,
    adjusted_lift float8, rest_count int
);

-- A question's pairs that are beyond chance. They hold one of the items `wanted`, unless that is NULL. Values are those
-- that are stored, and customers are not judged yet.
CREATE FUNCTION _real_pairs(q question, shop baseline, tried float8, min_confidence float8, wanted text[])
RETURNS SETOF pair
LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path FROM CURRENT SET work_mem = '32MB' SET enable_nestloop = off AS $$
#variable_conflict use_column
DECLARE
    chances CONSTANT float8[] := shop.pair_chances;
    baskets CONSTANT float8 := q.baskets;
BEGIN
    RETURN QUERY
    WITH sold AS MATERIALIZED (
        SELECT spread.code, alone, spread.bands FROM item, _sold(id, shop), _spread(id, shop) AS spread
        WHERE level = shop.level AND alone >= q.floors[1]
    ), candidate AS (
        -- What fails against the unadjusted count needs no adjusting.
        SELECT items, count, value, a.alone AS first, c.alone AS second, a.bands AS first_bands, c.bands AS second_bands, unadjusted
        FROM _itemsets_of(q) JOIN sold AS a ON a.code = items[1] JOIN sold AS c ON c.code = items[2],
            LATERAL (SELECT a.alone::float8 * c.alone / baskets AS unadjusted) AS chance
        WHERE count::float8 / least(a.alone, c.alone) >= min_confidence
            AND (wanted IS NULL OR items[1] = ANY (wanted) OR items[2] = ANY (wanted))
            AND _belong_together(count, 0, unadjusted, tried)
        OFFSET 0
    )
    SELECT items[1 + (first > second)::int], items[2 - (first > second)::int], count, least(first, second), greatest(first, second),
        value, count / expected, NULL::int
    FROM candidate, _expected(first_bands, second_bands, chances) AS expected
    WHERE _belong_together(count, expected, unadjusted, tried);
END $$;

-- These pairs, each with its count and value in some baskets, or in the whole model if those are NULL.
CREATE FUNCTION _recounted_pairs(pairs pair[], level int, tids int[]) RETURNS TABLE (pair pair, count int, value numeric)
LANGUAGE sql STABLE PARALLEL SAFE
BEGIN ATOMIC
    SELECT listed.pair, count, value
    FROM (SELECT unnest(pairs) AS pair, generate_subscripts(pairs, 1) AS key) AS listed JOIN _recounted(ARRAY(
        SELECT (ARRAY[antecedent, consequent], NULL, NULL, ordinality)::counted_itemset FROM unnest(pairs) WITH ORDINALITY
    ), level, tids) USING (key);
END;

-- Going down these pairs, one is skipped if a few customers explain it, or if it is a variant: one of its items is listed
-- twice already, or both are tied to a listed pair with a confidence of a half. So a short list is the head of a long one.
CREATE FUNCTION _distinct_pairs(pairs pair[], top bigint, shop baseline) RETURNS TABLE (pair pair, customers int)
LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path FROM CURRENT AS $$
DECLARE
    tied CONSTANT pair[] := ARRAY(SELECT p FROM unnest(pairs) AS p WHERE 2 * count >= antecedent_count);
    items text[];
    enough boolean;
    listed text[] := '{}';
    families jsonb[] := '{}';
BEGIN
    FOREACH pair IN ARRAY pairs LOOP
        EXIT WHEN cardinality(listed) / 2 = top;
        items := ARRAY[pair.antecedent, pair.consequent];
        CONTINUE WHEN cardinality(array_positions(listed, items[1])) = 2 OR cardinality(array_positions(listed, items[2])) = 2
            OR to_jsonb(items) <@ ANY (families);
        SELECT * INTO customers, enough FROM _buyers_of(items, shop);
        CONTINUE WHEN NOT enough;
        RETURN NEXT;
        listed := listed || items;
        families := families || (
            SELECT jsonb_agg(DISTINCT item) FROM unnest(tied), unnest(ARRAY[antecedent, consequent]) AS item
            WHERE antecedent = ANY (items) OR consequent = ANY (items)
        );
    END LOOP;
END $$;
