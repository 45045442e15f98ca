-- Telling rules from chance.
--
-- Every rule that could have been found counts as a test, since the support threshold itself picks the lucky ones.
-- Pairs get half of `alpha`, rules of three items a quarter, and so on. Within a length, the tests are all the rules
-- that the model's items can form. Those that were not found are taken to have a p-value of 1.

CREATE TYPE significant_rule AS (
    antecedent text[], consequent text[], count int, antecedent_count int, consequent_count int,
    support float8, confidence float8, lift float8, leverage float8, conviction float8, adjusted_p float8,
    value numeric, extra_value numeric
);

CREATE FUNCTION significant_rules(
    min_support float8 DEFAULT NULL, min_confidence float8 DEFAULT NULL, min_count bigint DEFAULT NULL,
    containing text[] DEFAULT NULL, max_consequent int DEFAULT 1, redundant boolean DEFAULT true,
    alpha float8 DEFAULT 0.05, correction text DEFAULT 'holm',
    consequent text[] DEFAULT NULL, max_length int DEFAULT NULL, level text DEFAULT NULL
) RETURNS SETOF significant_rule
LANGUAGE plpgsql STABLE SECURITY DEFINER
SET search_path FROM CURRENT SET jit = off SET plan_cache_mode = force_custom_plan SET work_mem = '16MB' AS $$
#variable_conflict use_column
DECLARE
    q CONSTANT question := _question(level, min_support, min_count, max_length, containing);
    consequents CONSTANT text[] := consequent;
BEGIN
    alpha := coalesce(_check_fraction('alpha', alpha), 0.05);
    min_confidence := coalesce(_check_fraction('min_confidence', min_confidence), 0);
    correction := coalesce(correction, 'holm');
    IF correction NOT IN ('holm', 'bonferroni', 'fdr') THEN
        RAISE invalid_parameter_value
        USING MESSAGE = format('correction is holm, bonferroni or fdr, not %L.', correction);
    END IF;
    RETURN QUERY
    WITH found AS (
        SELECT *, cardinality(antecedent) + cardinality(consequent) AS length
        FROM _rules_of(q, NULL, max_consequent, true, consequents)
    ), lengths AS MATERIALIZED (
        SELECT length, count(*) AS rules, 2 ^ (length - 1) AS shares,
            _choose((q.model).items, length)
                * _choose_up_to(length, least(coalesce(max_consequent, 1), length - 1)) AS tests
        FROM found GROUP BY length
    ), tested AS MATERIALIZED (
        -- The first term of a p-value is quick, and mostly rules it out under the mildest correction that it could get.
        SELECT *, fisher_p(count, antecedent_count, consequent_count, q.baskets) AS p
        FROM found JOIN lengths USING (length)
        WHERE alpha = 1 OR _from_ln(_ln_chance(count, antecedent_count, consequent_count, q.baskets)) * shares
            * CASE correction WHEN 'fdr' THEN tests / rules ELSE tests - rules + 1 END <= alpha * 1.001
    ), adjusted AS (
        SELECT *, least(1, shares * CASE correction
            WHEN 'bonferroni' THEN p * tests
            WHEN 'holm' THEN max(p * (tests - place + 1)) OVER (PARTITION BY length ORDER BY p)
            ELSE min(p * tests / place) OVER (PARTITION BY length ORDER BY p DESC)
        END) AS adjusted_p
        FROM (SELECT *, row_number() OVER (PARTITION BY length ORDER BY p) AS place FROM tested) AS ranked
    )
    SELECT antecedent, consequent, count, antecedent_count, consequent_count, support, confidence, lift, leverage,
        conviction, adjusted_p, value, extra_value
    FROM adjusted
    WHERE adjusted_p <= alpha AND confidence >= min_confidence
        AND (redundant IS NOT false OR (antecedent, consequent) IN (
        SELECT antecedent, consequent FROM _rules_of(q, min_confidence, max_consequent, false, consequents)
    ));
END $$;
COMMENT ON FUNCTION significant_rules IS 'The rules that stay significant after a correction for testing many.';
CALL _open_to_readers('significant_rules');
