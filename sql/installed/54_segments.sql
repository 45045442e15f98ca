-- Itemsets and rules within a segment of the baskets.

CREATE FUNCTION itemsets_in(
    baskets text[], min_support float8 DEFAULT NULL, min_count bigint DEFAULT NULL, max_length int DEFAULT NULL,
    containing text[] DEFAULT NULL, level text DEFAULT NULL
) RETURNS SETOF itemset_row
LANGUAGE sql STABLE SECURITY DEFINER SET search_path FROM CURRENT SET jit = off
BEGIN ATOMIC
    SELECT i.*
    FROM asked(level, min_support, min_count, max_length, containing, coalesce(baskets, '{}')) AS q,
        valued_itemsets_of(q) AS found, as_itemset(found.items, found.count, q.baskets, found.value) AS i;
END;
COMMENT ON FUNCTION itemsets_in IS 'The itemsets within the baskets that have these keys.';

CREATE FUNCTION rules_in(
    baskets text[], min_support float8 DEFAULT NULL, min_confidence float8 DEFAULT NULL, min_count bigint DEFAULT NULL,
    containing text[] DEFAULT NULL, max_consequent int DEFAULT 1, redundant boolean DEFAULT true,
    consequent text[] DEFAULT NULL, max_length int DEFAULT NULL, level text DEFAULT NULL
) RETURNS SETOF rule_row
LANGUAGE sql STABLE SECURITY DEFINER SET search_path FROM CURRENT SET jit = off
BEGIN ATOMIC
    SELECT * FROM rules_of(
        asked(level, min_support, min_count, max_length, containing, coalesce(baskets, '{}')),
        min_confidence, max_consequent, redundant, consequent
    );
END;
COMMENT ON FUNCTION rules_in IS 'The rules within the baskets that have these keys.';

-- The itemsets that either question finds, with their counts in both segments.
CREATE FUNCTION counted_in_both(before question, after question)
RETURNS TABLE (items text[], count_before int, count_after int)
LANGUAGE plpgsql STABLE PARALLEL SAFE ROWS 100000 SET search_path FROM CURRENT SET jit = off SET work_mem = '16MB' AS $$
#variable_conflict use_column
BEGIN
    RETURN QUERY
    WITH found AS (
        SELECT items, b.count AS count_before, a.count AS count_after
        FROM itemsets_of(before) AS b FULL JOIN itemsets_of(after) AS a USING (items)
    ), batch AS (
        SELECT count_before IS NULL AS lacks_before,
            array_agg(ROW(items, coalesce(count_before, count_after), NULL)::counted_itemset) AS itemsets
        FROM (SELECT *, row_number() OVER () AS number FROM found WHERE count_before + count_after IS NULL) AS one_sided
        GROUP BY 1, number / 200000
    )
    SELECT * FROM found WHERE count_before + count_after IS NOT NULL
    UNION ALL
    SELECT items, coalesce(count_before, other.count), coalesce(count_after, other.count)
    FROM batch
        CROSS JOIN recounted(itemsets, (before.model).level, CASE WHEN lacks_before THEN before.segment ELSE after.segment END) AS other
        JOIN found USING (items);
END $$;

-- The difference of two confidences in standard errors, by the test for two proportions.
CREATE FUNCTION confidence_z(k1 float8, a1 float8, k2 float8, a2 float8) RETURNS float8
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN (k2 * a1 - k1 * a2) / nullif(sqrt((k1 + k2) * (a1 + a2 - k1 - k2) * a1 * a2 / nullif(a1 + a2, 0)), 0);

-- The difference of two lifts in standard errors. With one lift in both segments, a rule's baskets would be shared out
-- between them as chance alone would share them. This is the signed root of the likelihood ratio for that. Since the
-- counts of both sides are known, a count varies less than a Poisson count would, by the factor `spread`.
CREATE FUNCTION lift_z(k1 float8, a1 float8, c1 float8, n1 float8, k2 float8, a2 float8, c2 float8, n2 float8)
RETURNS TABLE (lift_z float8)
LANGUAGE sql IMMUTABLE PARALLEL SAFE
BEGIN ATOMIC
    SELECT sign(k2 * chance1 - k1 * chance2) * sqrt(greatest(2 * (
        k1 * ln(greatest(k1, 1) / (lift * chance1)) + k2 * ln(greatest(k2, 1) / (lift * chance2))
    ), 0) / CASE WHEN spread > 1e-9 THEN spread END)
    FROM (SELECT nullif(a1 * c1, 0) / n1, nullif(a2 * c2, 0) / n2, k1 + k2, a1 + a2, c1 + c2, n1 + n2)
            AS sums (chance1, chance2, k, a, c, n),
        LATERAL (SELECT k / (chance1 + chance2), 1 - k / a - k / c + 2 * k * k / (a * c) - k / n) AS pooled (lift, spread);
END;

CREATE FUNCTION compare_rules(
    before text[], after text[], min_support float8 DEFAULT NULL, min_confidence float8 DEFAULT NULL,
    min_count bigint DEFAULT NULL, max_length int DEFAULT NULL, level text DEFAULT NULL
) RETURNS TABLE (
    antecedent text[], consequent text[], change text, count_before int, count_after int,
    support_before float8, support_after float8, confidence_before float8, confidence_after float8,
    lift_before float8, lift_after float8, z float8, lift_change float8, lift_z float8
)
LANGUAGE plpgsql STABLE SECURITY DEFINER
SET search_path FROM CURRENT SET jit = off SET work_mem = '16MB' SET enable_mergejoin = off AS $$
#variable_conflict use_column
DECLARE
    earlier question := asked(level, min_support, min_count, max_length, NULL, coalesce(before, '{}'));
    later question := asked(level, min_support, min_count, max_length, NULL, coalesce(after, '{}'));
    lowest CONSTANT float8 := coalesce(check_fraction('min_confidence', min_confidence), 0);
BEGIN
    IF min_support IS NULL AND min_count IS NULL THEN
        min_support := least(1, greatest(
            default_support(earlier.model, earlier.baskets), default_support(later.model, later.baskets)
        ));
        earlier.floors[1] := greatest(earlier.floors[1], threshold(min_support, NULL, earlier.baskets));
        later.floors[1] := greatest(later.floors[1], threshold(min_support, NULL, later.baskets));
    END IF;
    -- A length that fits in one segment may not fit in the other.
    earlier.advised_length := 2;
    later.advised_length := 2;
    RETURN QUERY
    WITH family AS (SELECT * FROM counted_in_both(earlier, later))
    SELECT b.antecedent, b.consequent,
        CASE
            WHEN NOT held THEN 'appeared'
            WHEN NOT holds THEN 'went'
            WHEN a.confidence > b.confidence THEN 'rose'
            WHEN a.confidence < b.confidence THEN 'fell'
            ELSE 'same'
        END,
        b.count, a.count, b.support, a.support, b.confidence, a.confidence, b.lift, a.lift,
        confidence_z(b.count, b.antecedent_count, a.count, a.antecedent_count),
        CASE WHEN b.lift > 0 THEN a.lift / b.lift WHEN b.lift = 0 AND a.lift > 0 THEN 'Infinity' END, test.lift_z
    FROM (SELECT *, unnest(items) AS item FROM family WHERE cardinality(items) > 1) AS whole
        LEFT JOIN family AS rest ON rest.items = array_remove(whole.items, item)
        LEFT JOIN family AS single ON single.items = ARRAY[item] AND cardinality(single.items) = 1,
        as_rule(rest.items, single.items, whole.count_before, rest.count_before, single.count_before, earlier.baskets) AS b,
        as_rule(rest.items, single.items, whole.count_after, rest.count_after, single.count_after, later.baskets) AS a,
        LATERAL (
            SELECT b.count >= earlier.floors[1] AND b.confidence >= lowest, a.count >= later.floors[1] AND a.confidence >= lowest
        ) AS thresholds (held, holds),
        lift_z(
            b.count, b.antecedent_count, b.consequent_count, earlier.baskets,
            a.count, a.antecedent_count, a.consequent_count, later.baskets
        ) AS test
    WHERE held OR holds
    ORDER BY abs(test.lift_z) DESC NULLS LAST, abs(a.support - b.support) DESC NULLS LAST, a.count + b.count DESC,
        b.antecedent COLLATE "C", b.consequent COLLATE "C";
END $$;
COMMENT ON FUNCTION compare_rules IS 'The rules that hold in either of two segments, the clearest change of lift first.';
