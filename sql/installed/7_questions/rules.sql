-- The rules of the whole model, and of a segment.

-- What `_as_rule` needs, and the result of a test if there was one.
CREATE TYPE counted_rule AS (
    antecedent text[], consequent text[], count int, antecedent_count int, consequent_count int, value numeric, adjusted_p float8
);

-- These rules in their order, with their values in a question's baskets.
CREATE FUNCTION _with_values(rules counted_rule[], q question) RETURNS SETOF counted_rule
LANGUAGE sql STABLE PARALLEL SAFE
BEGIN ATOMIC
    SELECT antecedent, consequent, rule.count, antecedent_count, consequent_count, valued.value, adjusted_p
    FROM unnest(rules) WITH ORDINALITY AS rule JOIN _recounted(ARRAY(
        SELECT (antecedent || consequent, NULL, NULL, ordinality)::counted_itemset FROM unnest(rules) WITH ORDINALITY
    ), (q).model.level, (q).segment) AS valued ON key = ordinality
    ORDER BY ordinality;
END;

-- The rules that are asked for: with an `alpha` only the significant ones, and with a `top` only the first.
-- Its settings hold for the functions that it calls.
CREATE FUNCTION _listed_rules(
    q question, min_confidence float8, max_consequent int, redundant boolean, consequents text[],
    min_lift float8, order_by text, top bigint, alpha float8 DEFAULT NULL, correction text DEFAULT NULL
) RETURNS SETOF counted_rule
LANGUAGE plpgsql STABLE PARALLEL SAFE
SET search_path FROM CURRENT SET jit = off SET plan_cache_mode = force_custom_plan SET work_mem = '32MB' AS $$
DECLARE
    is_short CONSTANT boolean := (top <= 1000) IS TRUE;
    -- For a short list, it is quicker to go down the rules and judge each, than to judge them all at once.
    one_by_one CONSTANT boolean := is_short AND redundant IS false AND _has_rows(q);
    unjudged CONSTANT boolean := redundant IS NOT false OR one_by_one;
    measures CONSTANT text[] := '{confidence,lift,support,leverage,conviction,value,extra_value}';
    lowest numeric;
BEGIN
    min_confidence := coalesce(_check_fraction('min_confidence', min_confidence), 0);
    max_consequent := coalesce(_check_at_least('max_consequent', max_consequent, 1), 1);
    top := _check_at_least('top', top, 0);
    order_by := coalesce(order_by, 'confidence');
    IF order_by <> ALL (measures) THEN
        RAISE invalid_parameter_value
        USING MESSAGE = format('order_by is one of %s; not %L.', array_to_string(measures, ', '), order_by);
    END IF;
    PERFORM _require_option('value', 'Ordering by ' || order_by) WHERE order_by LIKE '%value';

    IF is_short AND _lacks_values(q) AND order_by NOT LIKE '%value' THEN
        -- Only the rules that are listed need a value.
        q.model.valued := false;
        RETURN QUERY SELECT * FROM _with_values(ARRAY(SELECT _listed_rules($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)), q);
        RETURN;
    ELSIF top > 0 AND order_by IN ('support', 'value') AND _has_rows(q)
        AND redundant IS NOT false AND min_confidence = 0 AND num_nonnulls(consequents, min_lift, alpha) = 0
    THEN
        -- A rule has the count and the value of its itemset, so the leading rules come from the leading itemsets.
        SELECT CASE order_by WHEN 'value' THEN value ELSE count END INTO lowest
        FROM _stored_for(q) WHERE length > 1 ORDER BY 1 DESC OFFSET top - 1 LIMIT 1;
    END IF;
    RETURN QUERY
    WITH found AS (
        SELECT antecedent COLLATE "C", consequent COLLATE "C", count, antecedent_count, consequent_count, value,
            NULL::float8 AS adjusted_p
        FROM _rules_of(q, min_confidence, max_consequent, unjudged, consequents) WHERE alpha IS NULL
        UNION ALL
        SELECT * FROM _significant_rules(q, min_confidence, max_consequent, unjudged, consequents, alpha, correction)
        WHERE alpha IS NOT NULL
    ), in_order AS (
        -- With no `top`, every key is a constant, and nothing is sorted.
        SELECT f.*
        FROM found AS f, _as_rule(f.antecedent, f.consequent, f.count, f.antecedent_count, f.consequent_count, q.baskets, f.value) AS r
        WHERE (lift < min_lift) IS NOT TRUE AND (CASE order_by WHEN 'value' THEN f.value ELSE f.count END < lowest) IS NOT TRUE
        ORDER BY
            CASE WHEN top IS NOT NULL THEN CASE order_by WHEN 'confidence' THEN confidence WHEN 'lift' THEN lift
                WHEN 'leverage' THEN leverage WHEN 'conviction' THEN conviction END END DESC NULLS LAST,
            CASE WHEN top IS NOT NULL THEN CASE order_by WHEN 'value' THEN f.value WHEN 'extra_value' THEN extra_value END END DESC,
            CASE WHEN top IS NOT NULL THEN f.count END DESC,
            CASE WHEN top IS NOT NULL THEN f.antecedent END, CASE WHEN top IS NOT NULL THEN f.consequent END
        LIMIT CASE WHEN NOT one_by_one THEN top END
    )
    SELECT * FROM in_order
    WHERE NOT one_by_one OR _improves(antecedent, consequent, count::float8 / antecedent_count, (q.model).seed)
    LIMIT top;
END $$;

CREATE FUNCTION rules(
    min_support float8 DEFAULT NULL, min_confidence float8 DEFAULT NULL, min_count bigint DEFAULT NULL,
    containing text[] DEFAULT NULL, max_consequent int DEFAULT 1, redundant boolean DEFAULT true,
    consequent text[] DEFAULT NULL, max_length int DEFAULT NULL, level text DEFAULT NULL,
    groups text[] DEFAULT NULL, since date DEFAULT NULL, until date DEFAULT NULL,
    min_lift float8 DEFAULT NULL, order_by text DEFAULT 'confidence', top bigint DEFAULT NULL
) RETURNS SETOF rule_row
LANGUAGE sql STABLE PARALLEL SAFE SECURITY DEFINER SET search_path FROM CURRENT SET jit = off
BEGIN ATOMIC
    SELECT r.*
    FROM _question(level, min_support, min_count, max_length, containing, _segment('rules', NULL, groups, since, until)) AS q,
        _listed_rules(q, min_confidence, max_consequent, redundant, consequent, min_lift, order_by, top) AS l,
        _as_rule(l.antecedent, l.consequent, l.count, l.antecedent_count, l.consequent_count, q.baskets, l.value) AS r;
END;
COMMENT ON FUNCTION rules IS 'The rules that reach the thresholds.';

-- Each side is a stored row, so that a condition on it finds that row, and from it the rules, through the inverted
-- index. A subquery would keep a scan of all rules from running in parallel, so there is none.
CREATE VIEW rules AS
SELECT r.*
FROM model CROSS JOIN level JOIN stored AS s USING (level) CROSS JOIN unnest(s.items) AS item
    LEFT JOIN itemset AS a ON a.key = s.key # _item_key(item, seed) AND s.items @> a.items
    LEFT JOIN tally AS left_block ON left_block.block = a.block
    LEFT JOIN itemset AS c ON c.key = _item_key(item, seed) AND s.items @> c.items AND c.length = 1
    LEFT JOIN tally AS right_block ON right_block.block = c.block,
    _as_rule(a.items, c.items, s.count, left_block.counts[a.slot], right_block.counts[c.slot], baskets, s.value) AS r
WHERE _in_place() AND s.level = 0 AND s.length > 1 AND s.count >= _floor_at(floors, s.length)
UNION ALL
SELECT * FROM rules() WHERE NOT _in_place();
COMMENT ON VIEW rules IS 'The rules of each length, down to its floor, with one item in the consequent.';
CALL _open_to_readers('rules');

CREATE FUNCTION rules_in(
    baskets text[], min_support float8 DEFAULT NULL, min_confidence float8 DEFAULT NULL, min_count bigint DEFAULT NULL,
    containing text[] DEFAULT NULL, max_consequent int DEFAULT 1, redundant boolean DEFAULT true,
    consequent text[] DEFAULT NULL, max_length int DEFAULT NULL, level text DEFAULT NULL,
    min_lift float8 DEFAULT NULL, order_by text DEFAULT 'confidence', top bigint DEFAULT NULL
) RETURNS SETOF rule_row
LANGUAGE sql STABLE SECURITY DEFINER SET search_path FROM CURRENT SET jit = off
BEGIN ATOMIC
    SELECT r.* FROM _question(level, min_support, min_count, max_length, containing, _tids_of(baskets)) AS q,
        _listed_rules(q, min_confidence, max_consequent, redundant, consequent, min_lift, order_by, top) AS l,
        _as_rule(l.antecedent, l.consequent, l.count, l.antecedent_count, l.consequent_count, q.baskets, l.value) AS r;
END;
COMMENT ON FUNCTION rules_in IS 'The rules within the baskets that have these keys.';
