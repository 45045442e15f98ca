-- Rules within a segment of the baskets.
--
-- An itemset's count in a segment is at most its count in the model. So from the floor up, the stored rows
-- are all the candidates, and their TID arrays give the counts. A closed row counts for all that it stands for.

-- How many of a stored row's TIDs are set in a bitmap. It gives a table, so that the planner inlines it.
CREATE OR REPLACE FUNCTION count_within(wanted bigint, flips int[], inside varbit) RETURNS TABLE (count int)
LANGUAGE sql STABLE PARALLEL SAFE
BEGIN ATOMIC
    SELECT cardinality(CASE WHEN flips = '{}' THEN found ELSE flipped('{}', found) END)
    FROM (
        SELECT ARRAY(SELECT tid FROM (SELECT unnest(tids || flips)) AS t (tid) WHERE get_bit(inside, tid - 1) = 1)
        FROM product_tids WHERE key = wanted
    ) AS within (found);
END;

-- The stored rows with these keys, counted within a segment.
CREATE OR REPLACE FUNCTION recount(keys bigint[], segment int[]) RETURNS counted[]
LANGUAGE plpgsql STABLE PARALLEL SAFE
SET search_path FROM CURRENT SET jit = off SET plan_cache_mode = force_custom_plan AS $$
DECLARE
    inside CONSTANT varbit := bitmap(segment, (SELECT last_tid FROM settings));
BEGIN
    RETURN ARRAY(
        SELECT (items, (SELECT * FROM count_within(key, flips, inside)))::counted FROM product_itemset WHERE key = ANY (keys)
    );
END $$;

-- The stored rows of three or more items, without most of those that hold a pair whose key is not given.
-- A closed store lacks some pairs, and so cannot tell.
CREATE OR REPLACE FUNCTION built_of(pairs bigint[], needed int) RETURNS SETOF product_itemset
LANGUAGE plpgsql STABLE PARALLEL SAFE
SET search_path FROM CURRENT SET jit = off SET plan_cache_mode = force_custom_plan AS $$
DECLARE
    m CONSTANT settings := (SELECT s FROM settings AS s);
BEGIN
    RETURN QUERY
    SELECT s.* FROM stored_at(needed) AS s, LATERAL (
        SELECT item_key(items[1], m.seed), item_key(items[2], m.seed), item_key(items[3], m.seed),
            item_key(items[cardinality(items) - 1], m.seed), item_key(items[cardinality(items)], m.seed)
    ) AS keys (a, b, c, y, z)
    WHERE cardinality(items) > 2 AND (m.keep = 'closed' OR (
        a # b = ANY (pairs) AND y # z = ANY (pairs) AND a # z = ANY (pairs)
        AND a # c = ANY (pairs) AND b # c = ANY (pairs)
    ));
END $$;

-- The stored rows that reach a count within a segment. Single items and then pairs go first, since most longer
-- rows hold one that fell short.
--
-- A TID array takes as long in any segment. So in a small one, each item gets a bit for every basket there.
-- Intersecting those settles rows of up to four items, and rules out most of the others.
-- Each OFFSET 0 keeps a count from being taken twice, for the filter and for the result.
CREATE OR REPLACE FUNCTION stored_in(segment int[], needed int) RETURNS TABLE (key bigint, items text[], count int)
LANGUAGE plpgsql STABLE PARALLEL SAFE
SET search_path FROM CURRENT SET jit = off SET plan_cache_mode = force_custom_plan SET work_mem = '64MB'
SET enable_nestloop = off SET enable_mergejoin = off AS $$
#variable_conflict use_column
DECLARE
    m CONSTANT settings := (SELECT s FROM settings AS s);
    size CONSTANT int := cardinality(segment);
    inside CONSTANT varbit := bitmap(segment, m.last_tid);
    small CONSTANT int := 25000;  -- baskets, past which intersecting is slower than reading the average array
    few CONSTANT int := 40000;  -- items, which keeps the bitmaps under 128 MB
BEGIN
    RETURN QUERY
    WITH single AS (
        SELECT item, count(*)::int,
            CASE WHEN size <= small AND count(*) OVER () <= few THEN bitmap(array_agg(place), size) END AS bits
        FROM (
            SELECT unnest(items) AS item, row_number() OVER ()::int AS place FROM product_basket WHERE tid = ANY (segment)
        ) AS line
        GROUP BY item HAVING count(*) >= needed
    ), pair AS (
        SELECT * FROM (
            SELECT key, items,
                coalesce(bit_count(a.bits & b.bits)::int, (SELECT * FROM count_within(key, flips, inside))) AS count
            FROM stored_at(needed) JOIN single AS a ON a.item = items[1] JOIN single AS b ON b.item = items[2]
            WHERE cardinality(items) = 2
            OFFSET 0
        ) AS candidate
        WHERE count >= needed
    ), bounded AS (
        SELECT key, items, flips, bit_count(a.bits & b.bits & c.bits & z.bits)::int AS at_most
        FROM built_of(ARRAY(SELECT key FROM pair), needed)
            JOIN single AS a ON a.item = items[1]
            JOIN single AS b ON b.item = items[2]
            JOIN single AS c ON c.item = items[3]
            JOIN single AS z ON z.item = items[cardinality(items)]
        OFFSET 0
    ), longer AS (
        SELECT key, items, coalesce(
            CASE WHEN cardinality(items) <= 4 THEN at_most END, (SELECT * FROM count_within(key, flips, inside))
        ) AS count
        FROM bounded WHERE coalesce(at_most >= needed, true)
        OFFSET 0
    )
    SELECT item_key(item, m.seed), ARRAY[item], count FROM single
    UNION ALL
    SELECT * FROM pair
    UNION ALL
    SELECT * FROM longer WHERE count >= needed;
END $$;

CREATE OR REPLACE FUNCTION rules_in(
    baskets text[], min_support float8 DEFAULT NULL, min_confidence float8 DEFAULT NULL,
    min_count bigint DEFAULT NULL, containing text[] DEFAULT NULL, max_consequent int DEFAULT 1,
    redundant boolean DEFAULT true
) RETURNS SETOF rule_row
LANGUAGE plpgsql STABLE PARALLEL SAFE SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE
    segment int[] := tids_of(baskets);
    needed int := threshold(min_support, min_count, cardinality(segment));
BEGIN
    RETURN QUERY SELECT * FROM chosen_rules(
        expanded(ARRAY(SELECT (items, count)::counted FROM stored_in(segment, needed))),
        cardinality(segment), min_confidence, containing, max_consequent, redundant
    );
END $$;
COMMENT ON FUNCTION rules_in IS 'The rules within the baskets that have these keys.';

-- `z` is the difference of the two confidences in standard errors, by the test for two proportions.
CREATE OR REPLACE FUNCTION compare_rules(
    before text[], after text[], min_support float8 DEFAULT NULL, min_confidence float8 DEFAULT NULL,
    min_count bigint DEFAULT NULL
) RETURNS TABLE (
    antecedent text[], consequent text[], change text, count_before int, count_after int,
    support_before float8, support_after float8, confidence_before float8, confidence_after float8,
    lift_before float8, lift_after float8, z float8
)
LANGUAGE plpgsql STABLE PARALLEL SAFE SECURITY DEFINER
SET search_path FROM CURRENT SET jit = off SET work_mem = '64MB' SET enable_nestloop = off AS $$
#variable_conflict use_column
DECLARE
    earlier int[] := tids_of(before);
    later int[] := tids_of(after);
    needed_before int := threshold(min_support, min_count, cardinality(earlier));
    needed_after int := threshold(min_support, min_count, cardinality(later));
    lowest float8 := coalesce(check_fraction('min_confidence', min_confidence), 0);
    keys bigint[] := ARRAY(
        SELECT key FROM stored_in(earlier, needed_before) UNION SELECT key FROM stored_in(later, needed_after)
    );
BEGIN
    RETURN QUERY
    WITH b AS (
        SELECT *, count >= needed_before AND confidence >= lowest AS holds
        FROM rules_among(expanded(recount(keys, earlier)), cardinality(earlier), '{}', 1)
    ), a AS (
        SELECT *, count >= needed_after AND confidence >= lowest AS holds
        FROM rules_among(expanded(recount(keys, later)), cardinality(later), '{}', 1)
    )
    SELECT antecedent, consequent,
        CASE
            WHEN NOT b.holds THEN 'appeared'
            WHEN NOT a.holds THEN 'went'
            WHEN a.confidence > b.confidence THEN 'rose'
            WHEN a.confidence < b.confidence THEN 'fell'
            ELSE 'same'
        END,
        b.count, a.count, b.support, a.support, b.confidence, a.confidence, b.lift, a.lift,
        (a.confidence - b.confidence) / nullif(sqrt(
            pooled * (1 - pooled) * trials / nullif(a.antecedent_count::float8 * b.antecedent_count, 0)
        ), 0)
    FROM b JOIN a USING (antecedent, consequent),
        LATERAL (SELECT a.antecedent_count::float8 + b.antecedent_count AS trials) AS both_segments,
        LATERAL (SELECT (a.count::float8 + b.count) / nullif(trials, 0) AS pooled) AS unchanged
    WHERE b.holds OR a.holds;
END $$;
COMMENT ON FUNCTION compare_rules IS 'The rules that hold in either of two segments, and how they differ.';
