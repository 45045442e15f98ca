-- What is not bought together. A count below the floor comes from the items' TID arrays.

CREATE TYPE left_side AS (items text[], count int);

-- The rule from each antecedent to each of the items that it lacks. Antecedents are made of those items.
-- An item's TIDs are turned into a bitmap when a count first needs them.
CREATE FUNCTION _crossed_rules(antecedents left_side[], items text[]) RETURNS SETOF rule_row
LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path FROM CURRENT AS $$
DECLARE
    m CONSTANT levels := _level_of(NULL);
    pairs CONSTANT float8 := cardinality(antecedents)::float8 * cardinality(items);
    remedy CONSTANT text := 'Ask for a higher min_support, or for fewer items.';
    keys CONSTANT bigint[] := ARRAY(SELECT _item_key(code, m.seed) FROM unnest(items) AS code);
    counts CONSTANT int[] := ARRAY(SELECT (SELECT count FROM stored WHERE key = single) FROM unnest(keys) AS single);
    bitmaps varbit[] := array_fill(NULL::varbit, ARRAY[cardinality(items)]);
    antecedent left_side;
    own int[];
    joint int[];
    holders varbit;
    needed int;
BEGIN
    PERFORM _check_size(pairs, 5e6, 'pairs of an itemset and an item', remedy),
        _check_size(pairs * m.last_tid, 5e12, 'pairs times baskets', remedy),
        _check_size(cardinality(items)::float8 * m.last_tid, 1.5e9, 'items times baskets', remedy);
    FOREACH antecedent IN ARRAY antecedents LOOP
        own := ARRAY(SELECT array_position(items, code) FROM unnest(antecedent.items) AS code);
        joint := ARRAY(
            SELECT (SELECT count FROM stored WHERE key = (SELECT bit_xor(keys[held]) FROM unnest(own) AS held) # added)
            FROM unnest(keys) AS added
        );
        holders := NULL;
        FOR place IN 1..cardinality(items) LOOP
            CONTINUE WHEN joint[place] IS NOT NULL OR place = ANY (own);
            FOREACH needed IN ARRAY own || place LOOP
                IF bitmaps[needed] IS NULL THEN
                    bitmaps[needed] := _bitmap(_tids_of_item(_item_id(items[needed])), m.last_tid);
                END IF;
            END LOOP;
            IF holders IS NULL THEN
                holders := (SELECT bit_and(bitmaps[held]) FROM unnest(own) AS held);
            END IF;
            joint[place] := bit_count(holders & bitmaps[place]);
        END LOOP;
        RETURN QUERY
        SELECT r.* FROM unnest(items, joint, counts) AS other (name, together, alone),
            _as_rule(antecedent.items, ARRAY[name], together, antecedent.count, alone, m.baskets) AS r
        WHERE name <> ALL (antecedent.items);
    END LOOP;
END $$;

CREATE FUNCTION pairs(items text[]) RETURNS SETOF rule_row
LANGUAGE sql STABLE PARALLEL SAFE SECURITY DEFINER SET search_path FROM CURRENT SET jit = off
BEGIN ATOMIC
    WITH known AS (
        SELECT array_agg((ARRAY[code], count)::left_side) AS singles, array_agg(code) AS codes
        FROM item WHERE level = 0 AND id = ANY (_item_ids(items)) HAVING count(*) > 1
    )
    SELECT r.* FROM known, _crossed_rules(singles, codes) AS plain, _as_rule(
        plain.antecedent, plain.consequent, _shown_count(plain.count, 2), plain.antecedent_count, plain.consequent_count,
        (SELECT baskets FROM settings)
    ) AS r;
END;
COMMENT ON FUNCTION pairs IS 'The rules between any two of these items, at any count.';
CALL _open_to_readers('pairs');

-- Absence means little for rare items, so an omitted support is 0.01 unless the floor is higher.
--
-- A joint count that the reader may not see could be found by varying the thresholds. So such a rule is judged by
-- whichever of the counts 0 and 1 makes it weaker, and has no figures.
CREATE FUNCTION negative_rules(min_support float8 DEFAULT NULL, min_confidence float8 DEFAULT NULL)
RETURNS TABLE (
    antecedent text[], antecedent_negated boolean, consequent text[], consequent_negated boolean,
    count int, support float8, confidence float8, lift float8
)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path FROM CURRENT SET jit = off AS $$
#variable_conflict use_column
DECLARE
    m CONSTANT levels := _level_of(NULL);
    needed CONSTANT int := _threshold(coalesce(min_support, 0.01), CASE WHEN min_support IS NULL THEN m.min_count END, m.baskets);
    lowest CONSTANT float8 := coalesce(_check_fraction('min_confidence', min_confidence), 0);
    hiding CONSTANT boolean := _least_count() > 1;
    frequent CONSTANT left_side[] := ARRAY(SELECT (items, count)::left_side FROM frequent_itemsets(min_count => needed));
BEGIN
    RETURN QUERY
    SELECT r.antecedent, not_antecedent, r.consequent, not_consequent, shown.*
    FROM _crossed_rules(frequent, ARRAY(SELECT items[1] FROM unnest(frequent) WHERE cardinality(items) = 1)) AS plain,
        LATERAL (SELECT hiding AND count < 2 AS hidden) AS privacy,
        LATERAL (SELECT CASE WHEN hidden THEN 1 ELSE count END AS most, CASE WHEN hidden THEN 0 ELSE count END AS fewest) AS joint,
        LATERAL (VALUES
            (false, true, antecedent_count - most, antecedent_count, m.baskets - consequent_count),
            (true, false, consequent_count - most, m.baskets - antecedent_count, consequent_count),
            (true, true, m.baskets - antecedent_count - consequent_count + fewest,
                m.baskets - antecedent_count, m.baskets - consequent_count)
        ) AS form (not_antecedent, not_consequent, together, left_count, right_count),
        _as_rule(plain.antecedent, plain.consequent, together, left_count, right_count, m.baskets) AS r
        LEFT JOIN LATERAL (SELECT r.count, r.support, r.confidence, r.lift WHERE NOT hidden) AS shown ON true
    WHERE r.count >= needed AND r.confidence >= lowest AND r.leverage > 0;
END $$;
COMMENT ON FUNCTION negative_rules IS 'Rules about what a basket lacks.';
CALL _open_to_readers('negative_rules');
