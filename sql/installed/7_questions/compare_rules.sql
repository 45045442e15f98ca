-- The rules of two segments, side by side.

-- The itemsets that either question finds, with their counts in both segments.
CREATE FUNCTION _counted_in_both(before question, after question)
RETURNS TABLE (key bigint, items text[], count_before int, count_after int)
LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path FROM CURRENT AS $$
#variable_conflict use_column
BEGIN
    RETURN QUERY
    WITH found AS (
        SELECT key, coalesce(b.items, a.items) AS items, b.count AS count_before, a.count AS count_after
        FROM _itemsets_of(before) AS b FULL JOIN _itemsets_of(after) AS a USING (key)
    ), batch AS (
        SELECT CASE WHEN count_before IS NULL THEN 'before' ELSE 'after' END AS side,
            array_agg(ROW(items, NULL, NULL, key)::counted_itemset) AS itemsets
        FROM (SELECT *, row_number() OVER () AS number FROM found WHERE count_before + count_after IS NULL) AS one_sided
        GROUP BY side, number / 200000
    ), other AS (
        SELECT key, count FROM batch, _recounted(
            itemsets, (before.model).level, CASE side WHEN 'before' THEN before.segment ELSE after.segment END
        )
    )
    SELECT key, items, coalesce(count_before, count), coalesce(count_after, count) FROM found LEFT JOIN other
        USING (key);
END $$;

CREATE FUNCTION compare_rules(
    before text[], after text[], min_support float8 DEFAULT NULL, min_confidence float8 DEFAULT NULL,
    min_count bigint DEFAULT NULL, max_length int DEFAULT NULL, level text DEFAULT NULL
) RETURNS TABLE (
    antecedent text[], consequent text[], change text, count_before int, count_after int,
    support_before float8, support_after float8, confidence_before float8, confidence_after float8,
    lift_before float8, lift_after float8, z float8, lift_change float8, lift_z float8
)
LANGUAGE plpgsql STABLE SECURITY DEFINER
SET search_path FROM CURRENT SET jit = off SET work_mem = '16MB'
SET enable_nestloop = off AS $$
#variable_conflict use_column
DECLARE
    earlier question := _question(level, min_support, min_count, max_length, NULL, _tids_of(before));
    later question := _question(level, min_support, min_count, max_length, NULL, _tids_of(after));
    lowest CONSTANT float8 := coalesce(_check_fraction('min_confidence', min_confidence), 0);
BEGIN
    IF min_support IS NULL AND min_count IS NULL THEN
        min_support := least(1, greatest(
            _default_support(earlier.model, earlier.baskets), _default_support(later.model, later.baskets)
        ));
        earlier.floors[1] := greatest(earlier.floors[1], _threshold(min_support, NULL, earlier.baskets));
        later.floors[1] := greatest(later.floors[1], _threshold(min_support, NULL, later.baskets));
    END IF;
    -- A length that fits in one segment may not fit in the other.
    earlier.advised_length := 2;
    later.advised_length := 2;
    RETURN QUERY
    WITH family AS (SELECT * FROM _counted_in_both(earlier, later))
    SELECT b.antecedent, b.consequent,
        CASE
            WHEN NOT held THEN 'appeared'
            WHEN NOT holds THEN 'went'
            WHEN a.confidence > b.confidence THEN 'rose'
            WHEN a.confidence < b.confidence THEN 'fell'
            ELSE 'same'
        END,
        b.count, a.count, b.support, a.support, b.confidence, a.confidence, b.lift, a.lift,
        test.z, CASE WHEN b.lift > 0 THEN a.lift / b.lift WHEN b.lift = 0 AND a.lift > 0
            THEN 'Infinity' END, test.lift_z
    FROM (SELECT *, _item_key(unnest(items), (earlier.model).seed) AS own_key FROM family
        WHERE cardinality(items) > 1) AS whole
        LEFT JOIN family AS rest ON rest.key = whole.key # own_key
        LEFT JOIN family AS single ON single.key = own_key AND cardinality(single.items) = 1,
        _as_rule(rest.items, single.items, whole.count_before, rest.count_before, single.count_before,
            earlier.baskets) AS b,
        _as_rule(rest.items, single.items, whole.count_after, rest.count_after, single.count_after, later.baskets) AS a,
        LATERAL (
            SELECT b.count >= earlier.floors[1] AND b.confidence >= lowest, a.count >= later.floors[1]
                AND a.confidence >= lowest
        ) AS thresholds (held, holds),
        LATERAL (
            SELECT _proportion_z(b.count, b.antecedent_count, a.count, a.antecedent_count), _lift_z(
                b.count, b.antecedent_count::float8 * b.consequent_count / nullif(earlier.baskets, 0),
                a.count, a.antecedent_count::float8 * a.consequent_count / nullif(later.baskets, 0)
            )
            OFFSET 0
        ) AS test (z, lift_z)
    WHERE held OR holds
    -- Two items that come into season together lose lift and keep their confidence. A new pairing moves both.
    ORDER BY (abs(test.lift_z) >= 2 AND test.z * sign(test.lift_z) >= abs(test.lift_z) / 2) IS TRUE DESC,
        abs(test.lift_z) DESC NULLS LAST, abs(a.support - b.support) DESC NULLS LAST, a.count + b.count DESC,
        b.antecedent COLLATE "C", b.consequent COLLATE "C";
END $$;
COMMENT ON FUNCTION compare_rules IS
    'The rules that hold in either of two segments, the clearest change of lift first.';

-- A basket that is in both segments counts as the later one's.
CREATE FUNCTION compare_pairs(
    before text[], after text[], min_support float8 DEFAULT NULL, min_confidence float8 DEFAULT NULL,
    min_count bigint DEFAULT NULL, level text DEFAULT NULL, top int DEFAULT 20
) RETURNS SETOF pair_change
LANGUAGE sql STABLE SECURITY DEFINER SET search_path FROM CURRENT SET jit = off
BEGIN ATOMIC
    SELECT c.*
    FROM _level_of(level) AS m, _tids_of(after) AS later, _tids_of(before || after) AS either, _baseline(m, either) AS whole,
        LATERAL (SELECT coalesce(_check_at_least('top', top, 0), 20) AS most) AS length,
        LATERAL (VALUES (false, later), (true, ARRAY(SELECT unnest(either) EXCEPT SELECT unnest(later) ORDER BY 1))) AS side (fell, tids),
        _pairs_apart(
            _baseline(m, tids), whole, 2, most, NULL, _threshold(min_support, min_count, cardinality(tids)),
            coalesce(_check_fraction('min_confidence', min_confidence), 0)
        ) AS found, _as_change(found, fell) AS c
    ORDER BY abs(c.z) DESC, c.items COLLATE "C" LIMIT coalesce(top, 20);
END;
COMMENT ON FUNCTION compare_pairs IS 'The real pairs that are clearly more common in one of two segments, the clearest first.';
