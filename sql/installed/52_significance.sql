-- Telling rules from chance.

-- Every rule at the support threshold is one test. Confidence and redundancy only filter afterwards,
-- since choosing by them first would leave the luckiest rules and correct for too few.
CREATE OR REPLACE FUNCTION significant_rules(
    min_support float8 DEFAULT NULL, min_confidence float8 DEFAULT NULL, min_count bigint DEFAULT NULL,
    containing text[] DEFAULT NULL, max_consequent int DEFAULT 1, redundant boolean DEFAULT true,
    alpha float8 DEFAULT 0.05, correction text DEFAULT 'holm'
) RETURNS TABLE (
    antecedent text[], consequent text[], count int, antecedent_count int, consequent_count int,
    support float8, confidence float8, lift float8, leverage float8, conviction float8, adjusted_p float8
)
LANGUAGE plpgsql STABLE PARALLEL SAFE
SET search_path FROM CURRENT SET jit = off SET plan_cache_mode = force_custom_plan SET work_mem = '64MB' AS $$
#variable_conflict use_column
DECLARE
    total int := (SELECT baskets FROM settings);
BEGIN
    alpha := coalesce(check_fraction('alpha', alpha), 0.05);
    min_confidence := coalesce(check_fraction('min_confidence', min_confidence), 0);
    correction := coalesce(correction, 'holm');
    IF correction NOT IN ('holm', 'bonferroni', 'fdr') THEN
        RAISE invalid_parameter_value
        USING MESSAGE = format('correction is holm, bonferroni or fdr, not %L.', correction);
    END IF;
    RETURN QUERY
    WITH tested AS MATERIALIZED (
        SELECT r, fisher_p(count, antecedent_count, consequent_count, total) AS p
        FROM rules(min_support, NULL, min_count, containing, max_consequent) AS r
    ), ranked AS (
        SELECT *, row_number() OVER (ORDER BY p) AS place, (SELECT count(*) FROM tested) AS tests FROM tested
    ), adjusted AS (
        SELECT (r).*, least(1, CASE correction
            WHEN 'bonferroni' THEN p * tests
            WHEN 'holm' THEN max(p * (tests - place + 1)) OVER (ORDER BY p)
            ELSE min(p * tests / place) OVER (ORDER BY p DESC)
        END) AS adjusted_p
        FROM ranked WHERE p <= alpha
    )
    SELECT * FROM adjusted
    WHERE adjusted_p <= alpha AND confidence >= min_confidence AND (
        redundant IS NOT false OR (antecedent, consequent) IN (
            SELECT antecedent, consequent
            FROM rules(min_support, min_confidence, min_count, containing, max_consequent, false)
        )
    );
END $$;

-- The rules between two items that reach a count. Long closed sets repeat the same pairs so often that it is
-- quicker to count those afresh.
CREATE OR REPLACE FUNCTION pairs_at(needed int) RETURNS SETOF rule_row
LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path FROM CURRENT SET plan_cache_mode = force_custom_plan AS $$
DECLARE
    m settings := (SELECT s FROM settings AS s);
    frequent text[] := ARRAY(SELECT items[1] FROM stored_at(needed) WHERE cardinality(items) = 1);
BEGIN
    IF m.keep = 'closed' AND cardinality(frequent) ^ 2 * (1 + m.last_tid / 5e4)
        < (SELECT sum(cardinality(items) ^ 2) / 2 FROM stored_at(needed))
    THEN
        RETURN QUERY SELECT * FROM pairs(frequent) WHERE count >= needed;
    ELSE
        RETURN QUERY SELECT * FROM rules_among(itemsets_at(needed, '{}', 2), m.baskets, '{}', 1);
    END IF;
END $$;

-- A short list to act on: pairs, by how many more baskets hold them than chance would give (leverage).
--
-- A pair must be in 5 baskets, have a lift of 1.25 and a confidence of 0.1 in its stronger direction, and be
-- significant after correcting for all pairs of items. Going down the list, it is a variant, and skipped, if one
-- of its items is listed twice already, or if both are tied to a listed rule with a confidence of a half.
--
-- Leverage never exceeds support, so the search starts among the most frequent pairs and mostly ends there.
CREATE OR REPLACE FUNCTION best_rules(top bigint DEFAULT 20) RETURNS SETOF rule_row
LANGUAGE plpgsql STABLE PARALLEL SAFE SECURITY DEFINER
SET search_path FROM CURRENT SET jit = off AS $$
DECLARE
    m settings := (SELECT s FROM settings AS s);
    lowest CONSTANT int := greatest(m.min_count, 5);
    needed int := m.baskets / 4;
    pairs rule_row[];
    pair rule_row;
    best rule_row[];
    listed text[];
    families jsonb[];
BEGIN
    top := coalesce(check_at_least('top', top, 0), 20);
    LOOP
        needed := greatest(needed / 4, lowest);
        pairs := ARRAY(
            SELECT r FROM pairs_at(needed) AS r
            WHERE lift >= 1.25 AND confidence >= 0.1
                AND (antecedent_count, antecedent COLLATE "C") < (consequent_count, consequent)
                AND (needed = lowest OR leverage >= needed::float8 / m.baskets)
            ORDER BY leverage DESC, antecedent COLLATE "C", consequent COLLATE "C"
        );
        best := '{}';
        listed := '{}';
        families := '{}';
        FOREACH pair IN ARRAY pairs LOOP
            EXIT WHEN cardinality(best) = top;
            CONTINUE WHEN cardinality(array_positions(listed, pair.antecedent[1])) = 2
                OR cardinality(array_positions(listed, pair.consequent[1])) = 2
                OR to_jsonb(pair.antecedent || pair.consequent) <@ ANY (families);
            CONTINUE WHEN fisher_p(pair.count, pair.antecedent_count, pair.consequent_count, m.baskets)
                > 0.05 / choose(m.items, 2);
            best := best || pair;
            listed := listed || pair.antecedent || pair.consequent;
            families := families || (
                SELECT jsonb_agg(DISTINCT item) FROM unnest(pairs), unnest(antecedent || consequent) AS item
                WHERE confidence >= 0.5 AND antecedent || consequent && (pair.antecedent || pair.consequent)
            );
        END LOOP;
        EXIT WHEN cardinality(best) = top OR needed = lowest;
    END LOOP;
    RETURN QUERY SELECT * FROM unnest(best);
END $$;
COMMENT ON FUNCTION best_rules IS 'A short list of rules worth acting on, best first. Open to every reader.';
