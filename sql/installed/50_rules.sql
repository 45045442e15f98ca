-- Association rules. A rule is four counts, and every measure follows from them.

CREATE TYPE rule_row AS (
    antecedent text[], consequent text[], count int, antecedent_count int, consequent_count int,
    support float8, confidence float8, lift float8, leverage float8, conviction float8, value numeric, extra_value numeric
);

-- Products are taken in bigint and divided once, so that independent items have a lift of exactly 1.
CREATE FUNCTION as_rule(
    antecedent text[], consequent text[], count int, antecedent_count int, consequent_count int, baskets bigint,
    value numeric DEFAULT NULL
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
        END,
        value,
        CASE WHEN value IS NOT NULL THEN trim_scale(round(
            value * (count * baskets - antecedent_count::bigint * consequent_count) / nullif(count * baskets, 0), 6
        )) END;
END;

-- The rules of a full store with one item on the right, read in place. Dropping an item from a key gives the
-- antecedent's key.
CREATE VIEW stored_rules AS
SELECT r AS rule, whole.level, whole.items, whole.length, whole.tier
FROM (SELECT *, unnest(items) AS item FROM stored WHERE length > 1) AS whole
    JOIN levels AS m USING (level)
    LEFT JOIN tally AS rest ON rest.key = whole.key # item_key(item, seed)
    LEFT JOIN tally AS single ON single.key = item_key(item, seed) AND single.length = 1,
    as_rule(array_remove(whole.items, item), ARRAY[item], whole.count, rest.count, single.count, baskets, whole.value) AS r;

-- The rules of a question's itemsets and all their subsets.
CREATE FUNCTION family_rules(q question, max_consequent int) RETURNS SETOF rule_row
LANGUAGE plpgsql STABLE PARALLEL SAFE ROWS 100000
SET search_path FROM CURRENT SET jit = off SET work_mem = '16MB' SET enable_mergejoin = off AS $$
BEGIN
    RETURN QUERY
    WITH RECURSIVE family AS (
        SELECT * FROM family_of(q)
    ), split (antecedent, consequent, count, value) AS (
        SELECT array_remove(items, item), ARRAY[item], count, value
        FROM (SELECT *, unnest(items) AS item FROM family WHERE cardinality(items) > 1) AS whole
        WHERE max_consequent = 1 OR (
            SELECT check_size(
                sum(alike * choose_up_to(length, least(max_consequent, length - 1))), 5000000, 'rules',
                'Ask for max_consequent 1 (--max-consequent 1), or for a higher min_count.'
            )
            FROM (SELECT cardinality(items) AS length, count(*) AS alike FROM family GROUP BY 1) AS lengths
        ) IS NOT NULL
        UNION ALL
        -- Items move to the right in their order, so each consequent comes up once.
        SELECT array_remove(antecedent, item), consequent || item, count, value
        FROM (
            SELECT *, unnest(antecedent) AS item FROM split
            WHERE cardinality(consequent) < max_consequent AND cardinality(antecedent) > 1
        ) AS move
        WHERE item COLLATE "C" > ALL (consequent)
    )
    SELECT r.*
    FROM split
        LEFT JOIN family AS a ON a.items = antecedent
        LEFT JOIN family AS c ON c.items = consequent AND cardinality(c.items) <= max_consequent,
        as_rule(antecedent, consequent, split.count, a.count, c.count, q.baskets, split.value) AS r;
END $$;

-- Those that are more confident than every rule with their consequent and a part of their antecedent.
-- `best` carries the highest confidence up, one length at a time.
CREATE FUNCTION improving_rules(q question, max_consequent int) RETURNS SETOF rule_row
LANGUAGE plpgsql STABLE PARALLEL SAFE ROWS 100000
SET search_path FROM CURRENT SET jit = off SET work_mem = '16MB' SET enable_mergejoin = off AS $$
BEGIN
    RETURN QUERY
    WITH RECURSIVE given AS (
        SELECT * FROM family_rules(q, max_consequent)
    ), judged (antecedent, consequent, best, improves) AS (
        SELECT antecedent, consequent, confidence, false FROM given WHERE cardinality(antecedent) = 1
        UNION ALL (
            WITH shorter AS MATERIALIZED (SELECT * FROM judged)
            SELECT r.antecedent, r.consequent, greatest(confidence, max(best)), confidence > max(best)
            FROM (
                SELECT antecedent, consequent, confidence, array_remove(antecedent, unnest(antecedent)) AS part
                FROM given WHERE cardinality(antecedent) = (SELECT cardinality(antecedent) + 1 FROM shorter LIMIT 1)
            ) AS r JOIN shorter ON (shorter.antecedent, shorter.consequent) = (part, r.consequent)
            GROUP BY r.antecedent, r.consequent, confidence
        )
    )
    SELECT * FROM given WHERE cardinality(antecedent) = 1
    UNION ALL
    SELECT * FROM given
    WHERE cardinality(antecedent) > 1 AND (antecedent, consequent) IN (SELECT antecedent, consequent FROM judged WHERE improves);
END $$;

CREATE FUNCTION rules_of(q question, min_confidence float8, max_consequent int, redundant boolean, consequents text[])
RETURNS SETOF rule_row
LANGUAGE plpgsql STABLE PARALLEL SAFE ROWS 100000
SET search_path FROM CURRENT SET jit = off SET plan_cache_mode = force_custom_plan SET work_mem = '32MB' AS $$
DECLARE
    m CONSTANT levels := q.model;
    containing CONSTANT text[] := q.containing;
    first_item text;
BEGIN
    min_confidence := coalesce(check_fraction('min_confidence', min_confidence), 0);
    max_consequent := coalesce(check_at_least('max_consequent', max_consequent, 1), 1);
    IF consequents IS NOT NULL THEN
        -- One item's rules are few and quick to find, at any count.
        consequents := sorted(consequents);
        FOREACH first_item IN ARRAY consequents LOOP
            q.containing := sorted(containing || first_item);
            IF cardinality(consequents) > 1 THEN
                q.advised_length := cardinality(containing) + 2;
            END IF;
            RETURN QUERY SELECT * FROM rules_of(q, min_confidence, max_consequent, redundant, NULL)
            WHERE consequent[1] = first_item AND consequent <@ consequents;
        END LOOP;
    ELSIF NOT redundant THEN
        -- A rule is redundant beside a simpler one even if that one is not asked for.
        RETURN QUERY SELECT * FROM improving_rules(q, max_consequent)
        WHERE confidence >= min_confidence AND antecedent || consequent @> containing;
    ELSIF m.keep = 'all' AND is_stored(q) AND max_consequent = 1 THEN
        RETURN QUERY SELECT (rule).* FROM stored_rules
        WHERE level = m.level AND tier > q.floors[1] / 2 AND (rule).count >= floor_at(q.floors, length)
            AND (rule).confidence >= min_confidence AND length <= q.max_length AND (containing = '{}' OR items @> containing);
    ELSE
        RETURN QUERY SELECT * FROM family_rules(q, max_consequent)
        WHERE confidence >= min_confidence AND (containing = '{}' OR antecedent || consequent @> containing);
    END IF;
END $$;

CREATE FUNCTION rules(
    min_support float8 DEFAULT NULL, min_confidence float8 DEFAULT NULL, min_count bigint DEFAULT NULL,
    containing text[] DEFAULT NULL, max_consequent int DEFAULT 1, redundant boolean DEFAULT true,
    consequent text[] DEFAULT NULL, max_length int DEFAULT NULL, level text DEFAULT NULL
) RETURNS SETOF rule_row
LANGUAGE sql STABLE SECURITY DEFINER SET search_path FROM CURRENT SET jit = off
BEGIN ATOMIC
    SELECT * FROM rules_of(
        asked(level, min_support, min_count, max_length, containing), min_confidence, max_consequent, redundant, consequent
    );
END;
COMMENT ON FUNCTION rules IS 'The rules that reach the thresholds.';

CREATE VIEW rules AS
SELECT (rule).* FROM stored_rules
WHERE (TABLE in_place) AND level = 0 AND (rule).count >= floor_at((SELECT floors FROM settings), length)
UNION ALL
SELECT * FROM rules() WHERE NOT (TABLE in_place);
COMMENT ON VIEW rules IS 'The rules of each length, down to its floor, with one item in the consequent.';
CALL open_to_readers('rules');
