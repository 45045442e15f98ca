-- A short list of rules to act on.

CREATE TYPE best_rule AS (
    antecedent text[], consequent text[], count int, antecedent_count int, consequent_count int,
    support float8, confidence float8, lift float8, leverage float8, conviction float8, value numeric,
    extra_value numeric, adjusted_lift float8, excess numeric, customers int
);

-- What a pair earns, or else its baskets, beyond what chance would give baskets of those sizes.
CREATE FUNCTION _excess(pair pair) RETURNS numeric
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN trim_scale(round(coalesce((pair).value, (pair).count) * (1 - 1 / (pair).adjusted_lift)::numeric, 6));

CREATE FUNCTION best_rules(
    top bigint DEFAULT 20, level text DEFAULT NULL, min_support float8 DEFAULT NULL, min_confidence float8 DEFAULT NULL,
    baskets text[] DEFAULT NULL, groups text[] DEFAULT NULL, since date DEFAULT NULL, until date DEFAULT NULL,
    within text DEFAULT NULL
) RETURNS SETOF best_rule
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path FROM CURRENT SET jit = off SET work_mem = '32MB' AS $$
DECLARE
    segment CONSTANT int[] := _segment('best_rules', baskets, groups, since, until);
    q question := _question(level, min_support, NULL, 2, NULL, segment);
    shop CONSTANT baseline := _baseline(q.model, segment);
    pairs pair[];
BEGIN
    top := coalesce(_check_at_least('top', top, 0), 20);
    min_confidence := coalesce(_check_fraction('min_confidence', min_confidence), 0.1);
    q.floors := ARRAY[greatest(q.floors[1], _fewest_baskets())];
    pairs := ARRAY(SELECT p FROM _real_pairs(q, shop, _choose((q.model).items, 2), min_confidence, _within(within, level)) AS p);
    IF _lacks_values(q) THEN
        pairs := ARRAY(
            SELECT (p.antecedent, p.consequent, p.count, p.antecedent_count, p.consequent_count, valued.value, p.adjusted_lift, NULL)::pair
            FROM _recounted_pairs(pairs, shop.level, q.segment) AS valued, LATERAL (SELECT (pair).*) AS p
        );
    END IF;
    pairs := ARRAY(
        SELECT p FROM unnest(pairs) AS p WHERE _excess(p) > 0 ORDER BY _excess(p) DESC, antecedent COLLATE "C", consequent COLLATE "C"
    );
    RETURN QUERY
    SELECT rule.*, (pair).adjusted_lift, _excess(pair), customers
    FROM _distinct_pairs(pairs, top, shop), _as_rule(
        ARRAY[(pair).antecedent], ARRAY[(pair).consequent], (pair).count, (pair).antecedent_count, (pair).consequent_count,
        q.baskets, (pair).value
    ) AS rule;
END $$;
COMMENT ON FUNCTION best_rules IS 'The pairs that pass the test of evidence, by what they earn beyond chance.';
CALL _open_to_readers('best_rules');

CREATE FUNCTION are_habits(itemsets jsonb, baskets text[] DEFAULT NULL, level text DEFAULT NULL) RETURNS boolean[]
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path FROM CURRENT SET jit = off AS $$
DECLARE
    shop CONSTANT baseline := _baseline(_level_of(level), _segment('are_habits', baskets, NULL, NULL, NULL));
BEGIN
    IF jsonb_typeof(itemsets) <> 'array' OR itemsets @? 'strict $[*] ? (@.type() != "array")' THEN
        RAISE invalid_parameter_value USING MESSAGE = 'itemsets is a JSON array of arrays, such as [["gin", "limes"]].';
    END IF;
    RETURN ARRAY(
        SELECT enough FROM jsonb_array_elements(itemsets) AS items, _buyers_of(ARRAY(SELECT jsonb_array_elements_text(items)), shop)
    );
END $$;
COMMENT ON FUNCTION are_habits IS 'For each itemset of a JSON array, false if its baskets come from a few customers.';
CALL _open_to_readers('are_habits');
