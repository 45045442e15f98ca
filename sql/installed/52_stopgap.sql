-- What the suggestions still read in the shape of format 0001.
CREATE VIEW product_itemset AS SELECT key, count, tier, extension_count, items FROM stored WHERE level = 0;
CREATE VIEW product_tids AS SELECT key, tids, '{}'::int[] AS flips FROM stored_tids WHERE level = 0;
CREATE TYPE counted AS (items text[], count int);
CREATE FUNCTION itemsets_at(needed int) RETURNS counted[] LANGUAGE sql STABLE
RETURN ARRAY(SELECT (items, count)::counted FROM frequent_itemsets(min_count => needed));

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
            SELECT r FROM rules(min_count => needed, max_length => 2) AS r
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
