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

CREATE FUNCTION _significant_rules(
    q question, min_confidence float8, max_consequent int, redundant boolean, consequents text[], alpha float8, correction text
) RETURNS SETOF counted_rule
LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path FROM CURRENT AS $$
BEGIN
    IF correction NOT IN ('holm', 'bonferroni', 'fdr') THEN
        RAISE invalid_parameter_value
        USING MESSAGE = format('correction is holm, bonferroni or fdr, not %L.', correction);
    END IF;
    RETURN QUERY
    WITH found AS (
        SELECT antecedent, consequent, count::float8 AS k, antecedent_count::float8 AS a, consequent_count::float8 AS c, value,
            cardinality(antecedent) + cardinality(consequent) AS length
        FROM _rules_of(q, 0, max_consequent, true, consequents)
    ), lengths AS MATERIALIZED (
        -- `mildest` is the logarithm of the least factor that a p-value of this length can get.
        SELECT length, shares, tests, ln(shares * CASE correction WHEN 'fdr' THEN tests / rules ELSE tests - rules + 1 END) AS mildest
        FROM (
            SELECT length, count(*) AS rules, 2 ^ (length - 1) AS shares,
                _choose((q.model).items, length) * _choose_up_to(length, least(max_consequent, length - 1)) AS tests
            FROM found GROUP BY length OFFSET 0
        ) AS counted
    ), tested AS (
        -- The first term of a p-value is quick, and mostly rules it out.
        SELECT *, fisher_p(k, a, c, q.baskets) AS p FROM found JOIN lengths USING (length)
        WHERE alpha = 1 OR _ln_chance(k, a, c, q.baskets) + mildest <= ln(greatest(alpha * 1.001, 1e-100))
        OFFSET 0
    ), adjusted AS (
        SELECT *, least(1, shares * CASE correction
            WHEN 'bonferroni' THEN p * tests
            WHEN 'holm' THEN max(p * (tests - place + 1)) OVER (PARTITION BY length ORDER BY p)
            ELSE min(p * tests / place) OVER (PARTITION BY length ORDER BY p DESC)
        END) AS adjusted_p
        FROM (SELECT *, row_number() OVER (PARTITION BY length ORDER BY p) AS place FROM tested) AS ranked
    )
    SELECT antecedent, consequent, k::int, a::int, c::int, value, adjusted_p FROM adjusted
    WHERE adjusted_p <= alpha AND k / a >= min_confidence AND (redundant OR (antecedent, consequent) IN (
        SELECT antecedent, consequent FROM _rules_of(q, min_confidence, max_consequent, false, consequents)
    ));
END $$;

CREATE FUNCTION significant_rules(
    min_support float8 DEFAULT NULL, min_confidence float8 DEFAULT NULL, min_count bigint DEFAULT NULL,
    containing text[] DEFAULT NULL, max_consequent int DEFAULT 1, redundant boolean DEFAULT true,
    alpha float8 DEFAULT 0.05, correction text DEFAULT 'holm',
    consequent text[] DEFAULT NULL, max_length int DEFAULT NULL, level text DEFAULT NULL,
    min_lift float8 DEFAULT NULL, order_by text DEFAULT 'confidence', top bigint DEFAULT NULL
) RETURNS SETOF significant_rule
LANGUAGE sql STABLE SECURITY DEFINER SET search_path FROM CURRENT SET jit = off
BEGIN ATOMIC
    SELECT r.antecedent, r.consequent, r.count, r.antecedent_count, r.consequent_count, support, confidence, lift, leverage,
        conviction, adjusted_p, r.value, extra_value
    FROM _question(level, min_support, min_count, max_length, containing) AS q,
        _listed_rules(
            q, min_confidence, max_consequent, redundant, consequent, min_lift, order_by, top,
            coalesce(_check_fraction('alpha', alpha), 0.05), coalesce(correction, 'holm')
        ) AS l,
        _as_rule(l.antecedent, l.consequent, l.count, l.antecedent_count, l.consequent_count, q.baskets, l.value) AS r;
END;
COMMENT ON FUNCTION significant_rules IS 'The rules that stay significant after a correction for testing many.';
CALL _open_to_readers('significant_rules');
