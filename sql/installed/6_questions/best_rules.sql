-- A short list of rules to act on.

-- Whether most of the shop's latest 1,000 baskets have a customer.
CREATE FUNCTION _knows_most_customers() RETURNS boolean
LANGUAGE sql STABLE PARALLEL SAFE
RETURN (
    SELECT 2 * count(customer) > count(*) FROM (
        (SELECT customer FROM basket WHERE sold_at IS NOT NULL AND cardinality(items) > 0 ORDER BY sold_at DESC, tid DESC LIMIT 1000)
        UNION ALL
        (SELECT customer FROM basket WHERE sold_at IS NULL AND cardinality(items) > 0 ORDER BY tid DESC LIMIT 1000)
        LIMIT 1000
    ) AS latest
);

-- Whether many customers buy these items together: five or more, of whom the keenest five do not make up half of the
-- baskets by coming back. `segment` is a bitmap of TIDs, or NULL for all.
--
-- A basket with no customer counts as one more customer. But if nearly all are such, in a shop that knows most of its
-- customers, they are likely to come from one account or channel.
CREATE FUNCTION _widely_bought(ids int[], level int, segment varbit) RETURNS boolean
LANGUAGE plpgsql STABLE PARALLEL SAFE
SET search_path FROM CURRENT SET jit = off SET plan_cache_mode = force_generic_plan SET enable_seqscan = off AS $$
#variable_conflict use_column
DECLARE
    tids int[] := (
        SELECT _tids_of_item(id, $2)
        FROM (SELECT id FROM item WHERE level = $2 AND id = ANY (ids) ORDER BY count LIMIT 1) AS rarest
    );
BEGIN
    IF segment IS NOT NULL THEN
        tids := ARRAY(SELECT tid FROM unnest(tids) AS tid WHERE get_bit(segment, tid - 1) = 1);
    END IF;
    RETURN (
        SELECT count(*) >= 5 AND 2 * sum(bought - 1) FILTER (WHERE place <= 5) < sum(bought)
            AND (10 * sum(known) >= sum(bought) OR NOT _knows_most_customers())
        FROM (
            SELECT count(*) AS bought, count(customer) AS known, row_number() OVER (ORDER BY count(*) DESC) AS place
            FROM (SELECT tid FROM _contents_of(tids, $2) WHERE items @> ids) AS holding,
                LATERAL (SELECT customer FROM basket WHERE tid = holding.tid OFFSET 0) AS buyer
            GROUP BY customer, CASE WHEN customer IS NULL THEN tid END
        ) AS customers
    );
END $$;

CREATE FUNCTION are_habits(itemsets jsonb, baskets text[] DEFAULT NULL, level text DEFAULT NULL) RETURNS boolean[]
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path FROM CURRENT SET jit = off AS $$
DECLARE
    m CONSTANT levels := _level_of(level);
    with_customers CONSTANT boolean := _has_option('customer');
    segment varbit;
BEGIN
    IF baskets IS NOT NULL THEN
        PERFORM _require_baskets('A segment');
        segment := _bitmap(_tids_of(baskets), m.last_tid);
    END IF;
    RETURN ARRAY(
        SELECT NOT with_customers OR _widely_bought(_item_ids(ARRAY(SELECT jsonb_array_elements_text(items)), m.level), m.level, segment)
        FROM jsonb_array_elements(itemsets) AS items
    );
END $$;
COMMENT ON FUNCTION are_habits IS 'For each itemset of a JSON array, false if its baskets come from a few customers.';
CALL _open_to_readers('are_habits');

-- What a rule is worth: its baskets, or their value, times the evidence that each gives against chance. Unlike
-- leverage, this keeps growing with the lift, so weak ties between best-sellers do not crowd out the strong ones.
CREATE FUNCTION _merit(rule rule_row) RETURNS float8
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN coalesce((rule).value::float8, (rule).count) * (ln((rule).lift) - 1 + 1 / (rule).lift);

-- Going down the pairs by merit, one is skipped if chance or a few customers explain it, or if it is a variant: one of
-- its items is listed twice already, or both are tied to a listed rule with a confidence of a half.
CREATE FUNCTION _distinct_pairs(pairs rule_row[], top bigint, q question) RETURNS rule_row[]
LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path FROM CURRENT AS $$
DECLARE
    m CONSTANT levels := q.model;
    with_customers CONSTANT boolean := _has_option('customer');
    segment CONSTANT varbit := CASE WHEN with_customers AND q.segment IS NOT NULL THEN _bitmap(q.segment, m.last_tid) END;
    tied CONSTANT rule_row[] := ARRAY(SELECT r FROM unnest(pairs) AS r WHERE confidence >= 0.5);
    pair rule_row;
    best rule_row[] := '{}';
    listed text[] := '{}';
    families jsonb[] := '{}';
BEGIN
    FOREACH pair IN ARRAY pairs LOOP
        EXIT WHEN cardinality(best) = top;
        CONTINUE WHEN cardinality(array_positions(listed, pair.antecedent[1])) = 2
            OR cardinality(array_positions(listed, pair.consequent[1])) = 2
            OR to_jsonb(pair.antecedent || pair.consequent) <@ ANY (families);
        CONTINUE WHEN fisher_p(pair.count, pair.antecedent_count, pair.consequent_count, q.baskets) > 0.05 / _choose(m.items, 2);
        CONTINUE WHEN with_customers AND NOT _widely_bought(_item_ids(pair.antecedent || pair.consequent, m.level), m.level, segment);
        best := best || pair;
        listed := listed || pair.antecedent || pair.consequent;
        families := families || (
            SELECT jsonb_agg(DISTINCT item) FROM unnest(tied), unnest(antecedent || consequent) AS item
            WHERE antecedent || consequent && (pair.antecedent || pair.consequent)
        );
    END LOOP;
    RETURN best;
END $$;

CREATE FUNCTION best_rules(
    top bigint DEFAULT 20, level text DEFAULT NULL, min_support float8 DEFAULT NULL, min_confidence float8 DEFAULT NULL,
    baskets text[] DEFAULT NULL
) RETURNS SETOF rule_row
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path FROM CURRENT SET jit = off SET work_mem = '32MB' AS $$
DECLARE
    q question;
BEGIN
    IF baskets IS NOT NULL THEN
        PERFORM _require_baskets('A segment');
    END IF;
    top := coalesce(_check_at_least('top', top, 0), 20);
    q := _question(level, min_support, NULL, 2, NULL, baskets);
    q.floors := ARRAY[greatest(q.floors[1], 5)];
    RETURN QUERY
    SELECT r.* FROM unnest(_distinct_pairs(ARRAY(
        SELECT r FROM _rules_of(q, coalesce(min_confidence, 0.1), 1, true, NULL) AS r
        WHERE lift >= 1.25 AND (antecedent_count, antecedent COLLATE "C") < (consequent_count, consequent)
        ORDER BY _merit(r) DESC, antecedent COLLATE "C", consequent COLLATE "C" LIMIT 200000
    ), top, q)) AS r
    ORDER BY extra_value DESC, _merit(r) DESC, antecedent COLLATE "C", consequent COLLATE "C";
END $$;
COMMENT ON FUNCTION best_rules IS 'A short list of rules worth acting on, best first.';
CALL _open_to_readers('best_rules');
