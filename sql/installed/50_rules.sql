-- Association rules. A rule is four counts, and every measure follows from them.

CREATE OR REPLACE VIEW rule_row AS
SELECT NULL::text[] AS antecedent, NULL::text[] AS consequent,
    0 AS count, 0 AS antecedent_count, 0 AS consequent_count,
    0::float8 AS support, 0::float8 AS confidence, 0::float8 AS lift, 0::float8 AS leverage, 0::float8 AS conviction
WHERE false;

-- Products are taken in bigint and divided once, so that independent items have a lift of exactly 1.
CREATE OR REPLACE FUNCTION as_rule(
    antecedent text[], consequent text[], count int, antecedent_count int, consequent_count int, baskets bigint
) RETURNS SETOF rule_row
LANGUAGE sql IMMUTABLE PARALLEL SAFE
BEGIN ATOMIC
    SELECT antecedent, consequent, count, antecedent_count, consequent_count,
        count::float8 / nullif(baskets, 0),
        count::float8 / nullif(antecedent_count, 0),
        (count * baskets)::float8 / nullif(antecedent_count::bigint * consequent_count, 0),
        (count * baskets - antecedent_count::bigint * consequent_count)::float8 / nullif(baskets * baskets, 0),
        CASE
            WHEN consequent_count = baskets THEN NULL
            WHEN count = antecedent_count THEN 'Infinity'
            ELSE (antecedent_count * (baskets - consequent_count))::float8 / ((antecedent_count - count) * baskets)
        END;
END;

-- The rules of a full store, read in place. Dropping an item from a key gives the antecedent's key.
CREATE OR REPLACE VIEW stored_rules AS
SELECT r AS rule, whole.items, whole.tier, rest.tier AS antecedent_tier, single.tier AS consequent_tier
FROM (SELECT *, unnest(items) AS item FROM product_itemset WHERE cardinality(items) > 1) AS whole
    CROSS JOIN (SELECT (SELECT seed FROM settings), (SELECT baskets FROM settings)) AS m
    LEFT JOIN product_itemset AS rest ON rest.key = whole.key # item_key(item, seed)
    LEFT JOIN product_itemset AS single ON single.key = item_key(item, seed) AND cardinality(single.items) = 1,
    as_rule(array_remove(whole.items, item), ARRAY[item], whole.count, rest.count, single.count, baskets) AS r;

-- Both sides of a rule reach its count too, so they are read at once and hashed, rather than looked up one by one.
CREATE OR REPLACE FUNCTION stored_rules_at(needed int, min_confidence float8) RETURNS SETOF rule_row
LANGUAGE plpgsql STABLE PARALLEL SAFE
SET search_path FROM CURRENT SET enable_nestloop = off SET enable_mergejoin = off AS $$
BEGIN
    RETURN QUERY SELECT (rule).* FROM stored_rules
    WHERE tier > needed / 2 AND antecedent_tier > needed / 2 AND consequent_tier > needed / 2
        AND (rule).count >= needed AND (rule).confidence >= min_confidence;
END $$;

-- The rules of a family of itemsets that holds all their subsets.
CREATE OR REPLACE FUNCTION rules_among(family counted[], baskets int, containing text[], max_consequent int)
RETURNS SETOF rule_row
LANGUAGE plpgsql STABLE PARALLEL SAFE
SET search_path FROM CURRENT SET jit = off SET work_mem = '64MB'
SET enable_nestloop = off SET enable_mergejoin = off AS $$
BEGIN
    PERFORM check_size(
        sum(alike * choose(length, size)), 5000000, 'candidate rules',
        'Ask for a higher min_support or min_count, or a lower max_consequent.'
    )
    FROM (
        SELECT cardinality(items) AS length, count(*) AS alike FROM unnest(family) WHERE items @> containing GROUP BY 1
    ) AS lengths, generate_series(1, least(max_consequent, length - 1)) AS size;

    RETURN QUERY
    WITH RECURSIVE split (antecedent, consequent, count) AS (
        SELECT items, '{}'::text[], count FROM unnest(family) WHERE items @> containing
        UNION ALL
        -- Items move to the right in their order, so each consequent comes up once.
        SELECT array_remove(antecedent, item), consequent || item, count
        FROM (
            SELECT *, unnest(antecedent) AS item FROM split
            WHERE cardinality(antecedent) > 1 AND cardinality(consequent) < max_consequent
        ) AS move
        WHERE item COLLATE "C" > ALL (consequent)
    )
    SELECT r.*
    FROM split
        JOIN unnest(family) AS a ON a.items = antecedent
        JOIN unnest(family) AS c ON c.items = consequent AND cardinality(c.items) <= max_consequent,
        as_rule(antecedent, consequent, split.count, a.count, c.count, baskets) AS r;
END $$;

-- The rules that are more confident than every rule with their consequent and a part of their antecedent.
-- All such rules must be among those given. `best` carries the highest confidence up, one length at a time.
CREATE OR REPLACE FUNCTION without_redundant(given rule_row[]) RETURNS SETOF rule_row
LANGUAGE plpgsql STABLE PARALLEL SAFE
SET search_path FROM CURRENT SET jit = off SET work_mem = '64MB'
SET enable_nestloop = off SET enable_mergejoin = off AS $$
BEGIN
    RETURN QUERY
    WITH RECURSIVE judged (antecedent, consequent, best, improves) AS (
        SELECT antecedent, consequent, confidence, true FROM unnest(given) WHERE cardinality(antecedent) = 1
        UNION ALL (
            WITH shorter AS MATERIALIZED (SELECT * FROM judged)
            SELECT r.antecedent, r.consequent, greatest(confidence, max(best)), confidence > max(best)
            FROM (
                SELECT antecedent, consequent, confidence, array_remove(antecedent, unnest(antecedent)) AS part
                FROM unnest(given)
                WHERE cardinality(antecedent) = (SELECT cardinality(antecedent) + 1 FROM shorter LIMIT 1)
            ) AS r JOIN shorter ON (shorter.antecedent, shorter.consequent) = (part, r.consequent)
            GROUP BY r.antecedent, r.consequent, confidence
        )
    )
    SELECT r.* FROM unnest(given) AS r JOIN judged USING (antecedent, consequent) WHERE improves;
END $$;

CREATE OR REPLACE FUNCTION chosen_rules(
    family counted[], baskets int, min_confidence float8, containing text[], max_consequent int, redundant boolean
) RETURNS SETOF rule_row
LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path FROM CURRENT AS $$
BEGIN
    min_confidence := coalesce(check_fraction('min_confidence', min_confidence), 0);
    max_consequent := coalesce(check_at_least('max_consequent', max_consequent, 1), 1);
    containing := coalesce(containing, '{}');
    IF redundant IS NOT false THEN
        RETURN QUERY
        SELECT * FROM rules_among(family, baskets, containing, max_consequent) WHERE confidence >= min_confidence;
    ELSE
        -- A rule is redundant beside a simpler one even if that one is not asked for.
        RETURN QUERY
        SELECT * FROM without_redundant(ARRAY(SELECT r FROM rules_among(family, baskets, '{}', max_consequent) AS r))
        WHERE confidence >= min_confidence AND antecedent || consequent @> containing;
    END IF;
END $$;

CREATE OR REPLACE FUNCTION rules(
    min_support float8 DEFAULT NULL, min_confidence float8 DEFAULT NULL, min_count bigint DEFAULT NULL,
    containing text[] DEFAULT NULL, max_consequent int DEFAULT 1, redundant boolean DEFAULT true
) RETURNS SETOF rule_row
LANGUAGE plpgsql STABLE PARALLEL SAFE SECURITY DEFINER
SET search_path FROM CURRENT SET jit = off SET plan_cache_mode = force_custom_plan SET work_mem = '64MB' AS $$
DECLARE
    m settings := (SELECT s FROM settings AS s);
    needed int := threshold(min_support, min_count, m.baskets);
    wanted text[] := coalesce(containing, '{}');
BEGIN
    IF m.keep = 'all' AND max_consequent = 1 AND redundant THEN
        min_confidence := coalesce(check_fraction('min_confidence', min_confidence), 0);
        IF cardinality(wanted) = 0 THEN
            RETURN QUERY SELECT * FROM stored_rules_at(needed, min_confidence);
        ELSE
            RETURN QUERY SELECT (rule).* FROM stored_rules
            WHERE items @> wanted AND tier > needed / 2
                AND (rule).count >= needed AND (rule).confidence >= min_confidence;
        END IF;
    ELSE
        RETURN QUERY
        SELECT * FROM chosen_rules(
            itemsets_at(needed, wanted), m.baskets, min_confidence, wanted, max_consequent, redundant
        );
    END IF;
END $$;
COMMENT ON FUNCTION rules IS 'The rules that reach the thresholds. Open to every reader.';

CREATE OR REPLACE VIEW rules AS
SELECT (rule).* FROM stored_rules
WHERE (rule).count >= floor_at((SELECT floors FROM settings), cardinality(items)) AND (SELECT keep FROM settings) = 'all'
UNION ALL
SELECT * FROM rules() WHERE (SELECT keep FROM settings) = 'closed';
COMMENT ON VIEW rules IS 'The rules at the floor, with one item in the consequent. Open to every reader.';
