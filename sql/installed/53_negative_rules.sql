-- What is not bought together. Such counts are mostly below the floor, so they come from the items' TID arrays.

-- The rule from each antecedent to each of the items that it lacks. Antecedents are made of those items.
CREATE OR REPLACE FUNCTION crossed(antecedents counted[], items text[]) RETURNS SETOF rule_row
LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path FROM CURRENT SET jit = off AS $$
DECLARE
    m settings := (SELECT s FROM settings AS s);
    pairs CONSTANT float8 := cardinality(antecedents)::float8 * cardinality(items);
    remedy CONSTANT text := 'Ask for a higher min_support, or for fewer items.';
    bitmaps varbit[] := '{}';
    counts int[] := '{}';
    joint int[];
    holders varbit;
    antecedent counted;
    item text;
BEGIN
    PERFORM check_size(pairs, 5e6, 'pairs of an itemset and an item', remedy),
        check_size(pairs * m.last_tid, 1e12, 'pairs times baskets', remedy),
        check_size(cardinality(items)::float8 * m.last_tid, 4e9, 'items times baskets', remedy);
    IF pairs = 0 THEN
        RETURN;
    END IF;
    FOR place IN 1..cardinality(items) LOOP
        bitmaps[place] := bitmap(
            (SELECT flipped(tids, flips) FROM stored_row(items[place:place]) JOIN product_tids USING (key)), m.last_tid
        );
        counts[place] := bit_count(bitmaps[place]);
    END LOOP;
    FOREACH antecedent IN ARRAY antecedents LOOP
        holders := NULL;
        FOREACH item IN ARRAY antecedent.items LOOP
            holders := coalesce(holders & bitmaps[array_position(items, item)], bitmaps[array_position(items, item)]);
        END LOOP;
        FOR place IN 1..cardinality(items) LOOP
            joint[place] := bit_count(holders & bitmaps[place]);
        END LOOP;
        RETURN QUERY
        SELECT r.* FROM unnest(items, joint, counts) AS other (name, together, alone),
            as_rule(antecedent.items, ARRAY[name], together, antecedent.count, alone, m.baskets) AS r
        WHERE name <> ALL (antecedent.items);
    END LOOP;
END $$;

CREATE OR REPLACE FUNCTION pairs(items text[]) RETURNS SETOF rule_row
LANGUAGE sql STABLE PARALLEL SAFE SECURITY DEFINER SET search_path FROM CURRENT SET jit = off
BEGIN ATOMIC
    WITH known AS (
        SELECT DISTINCT s.items, s.count FROM unnest(pairs.items) AS item, stored_row(ARRAY[item]) AS s
    )
    SELECT * FROM crossed(ARRAY(SELECT (items, count)::counted FROM known), ARRAY(SELECT items[1] FROM known));
END;
COMMENT ON FUNCTION pairs IS 'The rules between any two of these items, at any count. Open to every reader.';

-- Absence means little for rare items, so an omitted support is 0.01 unless the floor is higher.
CREATE OR REPLACE FUNCTION absence_threshold(min_support float8) RETURNS int
LANGUAGE sql STABLE PARALLEL SAFE
RETURN (
    SELECT threshold(coalesce(min_support, 0.01), CASE WHEN min_support IS NULL THEN min_count END, baskets)
    FROM settings
);

CREATE OR REPLACE FUNCTION negative_rules(min_support float8 DEFAULT NULL, min_confidence float8 DEFAULT NULL)
RETURNS TABLE (
    antecedent text[], antecedent_negated boolean, consequent text[], consequent_negated boolean,
    count int, support float8, confidence float8, lift float8
)
LANGUAGE plpgsql STABLE PARALLEL SAFE SECURITY DEFINER SET search_path FROM CURRENT SET jit = off AS $$
#variable_conflict use_column
DECLARE
    total int := (SELECT baskets FROM settings);
    needed int := absence_threshold(min_support);
    lowest float8 := coalesce(check_fraction('min_confidence', min_confidence), 0);
    frequent counted[] := itemsets_at(needed);
BEGIN
    RETURN QUERY
    SELECT r.antecedent, not_antecedent, r.consequent, not_consequent, r.count, r.support, r.confidence, r.lift
    FROM crossed(frequent, ARRAY(SELECT items[1] FROM unnest(frequent) WHERE cardinality(items) = 1)) AS plain,
        LATERAL (VALUES
            (false, true, antecedent_count - count, antecedent_count, total - consequent_count),
            (true, false, consequent_count - count, total - antecedent_count, consequent_count),
            (true, true, total - antecedent_count - consequent_count + count,
                total - antecedent_count, total - consequent_count)
        ) AS form (not_antecedent, not_consequent, together, left_count, right_count),
        as_rule(plain.antecedent, plain.consequent, together, left_count, right_count, total) AS r
    WHERE r.count >= needed AND r.confidence >= lowest AND r.leverage > 0;
END $$;
COMMENT ON FUNCTION negative_rules IS 'Rules about what a basket lacks. Open to every reader.';

-- Ranked by the logarithm of the p-value, which still tells pairs apart where the p-value is 0.
CREATE OR REPLACE FUNCTION substitutes(min_support float8 DEFAULT NULL, containing text[] DEFAULT NULL)
RETURNS TABLE (items text[], count int, expected float8, lift float8, p_value float8)
LANGUAGE plpgsql STABLE PARALLEL SAFE SECURITY DEFINER SET search_path FROM CURRENT SET jit = off AS $$
#variable_conflict use_column
DECLARE
    total int := (SELECT baskets FROM settings);
    needed int := absence_threshold(min_support);
    singles counted[] := ARRAY(SELECT (items, count)::counted FROM stored_at(needed) WHERE cardinality(items) = 1);
    wanted text[] := coalesce(containing, '{}');
BEGIN
    RETURN QUERY
    WITH short AS MATERIALIZED (
        SELECT *, ARRAY(SELECT item FROM unnest(antecedent || consequent) AS item ORDER BY item COLLATE "C") AS pair,
            ln_tail(rarer - count, rarer, total - greatest(antecedent_count, consequent_count), total) AS ln_p
        FROM crossed(
            ARRAY(SELECT s FROM unnest(singles) AS s WHERE items @> wanted[:1]),
            ARRAY(SELECT items[1] FROM unnest(singles))
        ), LATERAL (SELECT least(antecedent_count, consequent_count) AS rarer) AS side
        WHERE leverage < 0 AND antecedent || consequent @> wanted
            AND (cardinality(wanted) > 0 OR antecedent COLLATE "C" < consequent)
    )
    SELECT pair, count, antecedent_count::float8 * consequent_count / total, lift, from_ln(ln_p)
    FROM short ORDER BY ln_p, pair COLLATE "C";
END $$;
COMMENT ON FUNCTION substitutes IS 'Pairs bought together less than by chance. Open to every reader.';
