-- What only the page asks. These follow the page, so programs should use the other questions.
--
-- A `subject` is a product, or a category of the `level`. The live page names one. The offline report leaves it NULL,
-- and gets the same rows for every subject at once.

-- The finest period of which a chart can show all the sales.
CREATE FUNCTION _chart_period(days int) RETURNS text
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN CASE WHEN days < 36 THEN 'day' WHEN days < 7 * 35 THEN 'week' ELSE 'month' END;

CREATE FUNCTION page_shop(groups text[] DEFAULT NULL, since date DEFAULT NULL, until date DEFAULT NULL)
RETURNS TABLE (
    baskets int, products int, net_value numeric, first_day date, last_day date, every text, levels text[],
    has_value boolean, has_customer boolean, has_time boolean, has_group boolean
)
LANGUAGE plpgsql STABLE PARALLEL SAFE SECURITY DEFINER SET search_path FROM CURRENT SET jit = off AS $$
#variable_conflict use_column
DECLARE
    segment CONSTANT int[] := _segment('The page', NULL, groups, since, until);
BEGIN
    RETURN QUERY
    SELECT coalesce(cardinality(segment), baskets), CASE WHEN segment IS NULL THEN items END,
        (SELECT sum(net_value) FROM item_counts WHERE level IS NULL AND segment IS NULL),
        first_day, last_day, _chart_period(last_day - first_day), ARRAY(SELECT name FROM level WHERE level > 0 ORDER BY level),
        has_value, has_customer, has_time, has_group
    FROM settings, sales_period;
END $$;
COMMENT ON FUNCTION page_shop IS 'For the page: the size of the shop or of a segment, and what the model knows.';
CALL _open_to_readers('page_shop');

-- Each item's baskets in a segment, and its amounts there less the returns. One basket's amount is not shown.
CREATE FUNCTION _sold_in(m levels, segment int[], groups text[], since date, until date)
RETURNS TABLE (item text, count int, net_value numeric)
LANGUAGE sql STABLE PARALLEL SAFE
BEGIN ATOMIC
    WITH sold AS (
        SELECT id, count(*)::int AS baskets, sum(amount) AS amount
        FROM (SELECT unnest(items) AS id, unnest(amounts) AS amount FROM _contents_of(segment, (m).level)) AS line GROUP BY id
    ), returns AS (
        SELECT CASE (m).level WHEN 0 THEN code ELSE names[(m).level] END AS code, sum(amount) AS returned
        FROM returned_lines LEFT JOIN category USING (code)
        WHERE (groups IS NULL OR group_name = ANY (groups)) AND (since IS NULL OR sold_at >= _moment_of(since, _time_zone()))
            AND (until IS NULL OR sold_at < _moment_of(until, _time_zone()))
        GROUP BY 1
    )
    SELECT code, coalesce(baskets, 0),
        CASE WHEN (SELECT _knows_returns()) AND baskets >= (SELECT _least_count()) THEN _as_value(amount + coalesce(returned, 0)) END
    FROM item LEFT JOIN sold USING (id) LEFT JOIN returns USING (code) WHERE level = (m).level;
END;

CREATE FUNCTION page_items(
    subject text DEFAULT NULL, level text DEFAULT NULL, within text DEFAULT NULL, within_level text DEFAULT NULL,
    groups text[] DEFAULT NULL, since date DEFAULT NULL, until date DEFAULT NULL
) RETURNS TABLE (item text, count int, support float8, net_value numeric, categories text[])
LANGUAGE plpgsql STABLE PARALLEL SAFE SECURITY DEFINER
SET search_path FROM CURRENT SET jit = off SET plan_cache_mode = force_custom_plan SET work_mem = '32MB' AS $$
#variable_conflict use_column
DECLARE
    m CONSTANT levels := _level_of(level);
    segment CONSTANT int[] := _segment('The page', NULL, groups, since, until);
    size CONSTANT float8 := coalesce(cardinality(segment), (SELECT baskets FROM settings));
    wanted CONSTANT text[] := _within(within, level, within_level);
BEGIN
    RETURN QUERY
    SELECT item, count, count / nullif(size, 0), net_value, names
    FROM (
        SELECT item, count, net_value FROM item_counts WHERE segment IS NULL AND level IS NOT DISTINCT FROM m.name
        UNION ALL
        SELECT * FROM _sold_in(m, segment, groups, since, until) WHERE segment IS NOT NULL
    ) AS sold LEFT JOIN category ON m.level = 0 AND code = item
    WHERE (subject IS NULL OR item = subject) AND (wanted IS NULL OR item = ANY (wanted));
END $$;
COMMENT ON FUNCTION page_items IS 'For the page: products or categories, with their baskets and net sales.';
CALL _open_to_readers('page_items');

-- The rows and their order are those of `incdb rules --order-by`. Among pairs alone, each comes once, in its more
-- confident direction. Without a `measure`, there is a list for each.
CREATE FUNCTION page_rules(
    measure text DEFAULT NULL, pairs boolean DEFAULT false, top int DEFAULT 1000, min_support float8 DEFAULT NULL,
    min_confidence float8 DEFAULT NULL, groups text[] DEFAULT NULL, since date DEFAULT NULL, until date DEFAULT NULL,
    within text DEFAULT NULL
) RETURNS TABLE (
    ordered_by text, antecedent text[], consequent text[], count int, antecedent_count int, consequent_count int,
    support float8, confidence float8, lift float8, extra_count float8, value numeric, extra_value numeric,
    customers int, few_customers boolean
)
LANGUAGE plpgsql STABLE PARALLEL SAFE SECURITY DEFINER
SET search_path FROM CURRENT SET jit = off SET plan_cache_mode = force_custom_plan SET work_mem = '64MB' AS $$
#variable_conflict use_column
DECLARE
    shop CONSTANT baseline := _baseline(_level_of(NULL), _segment('The page', NULL, groups, since, until));
    q CONSTANT question := _question(NULL, min_support, NULL, CASE WHEN pairs THEN 2 END, NULL, shop.segment);
    wanted CONSTANT text[] := _within(within, NULL);
    measures CONSTANT text[] := CASE
        WHEN measure IS NOT NULL THEN ARRAY[measure]
        WHEN (shop.model).valued THEN '{count,confidence,lift,value,extra_value}'
        ELSE '{count,confidence,lift,extra_count}'
    END;
    confident CONSTANT float8 := coalesce(_check_fraction('min_confidence', min_confidence), 0);
BEGIN
    RETURN QUERY
    WITH found AS MATERIALIZED (
        SELECT * FROM _rules_of(q, confident, 1, true, NULL)
        WHERE (pairs IS NOT TRUE OR (antecedent_count, antecedent COLLATE "C") < (consequent_count, consequent))
            AND (wanted IS NULL OR EXISTS (SELECT FROM unnest(antecedent || consequent) AS item WHERE item = ANY (wanted)))
    ), leader AS (
        SELECT ordered_by, first.*, _sorted_items(antecedent || consequent) AS items, row_number() OVER () AS place
        FROM unnest(measures) AS ordered_by, LATERAL (
            SELECT * FROM found ORDER BY CASE ordered_by
                WHEN 'count' THEN count WHEN 'confidence' THEN confidence WHEN 'lift' THEN lift
                WHEN 'extra_count' THEN leverage WHEN 'value' THEN value WHEN 'extra_value' THEN extra_value
            END DESC NULLS LAST, count DESC, antecedent COLLATE "C", consequent COLLATE "C"
            LIMIT coalesce(_check_at_least('top', top, 0), 1000)
        ) AS first
    ), judged AS MATERIALIZED (
        SELECT * FROM (SELECT DISTINCT items FROM leader) AS itemset, _buyers_of(items, shop)
    )
    SELECT ordered_by, antecedent, consequent, count, antecedent_count, consequent_count, support, confidence, lift,
        leverage * shop.baskets, value, extra_value, customers, NOT enough
    FROM leader JOIN judged USING (items) ORDER BY place;
END $$;
COMMENT ON FUNCTION page_rules IS 'For the page: the leading rules by a measure, with their customers.';
CALL _open_to_readers('page_rules');

-- Each category's first five partners, by their baskets beyond chance. They are pairs that pass the test of evidence.
CREATE FUNCTION _partners(subject text, shop baseline)
RETURNS TABLE (own text, other text, count int, customers int, confidence float8, dependence float8, adjusted_lift float8)
LANGUAGE sql STABLE PARALLEL SAFE
BEGIN ATOMIC
    WITH ranked AS (
        SELECT *, row_number() OVER (
            PARTITION BY own COLLATE "C" ORDER BY count * (1 - 1 / adjusted_lift) DESC, other COLLATE "C"
        ) AS place
        FROM _real_pairs(
            _question((shop).model.name, NULL, NULL, 2, array_remove(ARRAY[subject], NULL), (shop).segment),
            shop, (shop).model.items, 0, NULL
        ), LATERAL (
            VALUES (antecedent, consequent, antecedent_count, consequent_count), (consequent, antecedent, consequent_count, antecedent_count)
        ) AS sides (own, other, own_count, other_count)
        WHERE subject IS NULL OR own = subject
    ), judged AS MATERIALIZED (
        SELECT * FROM (SELECT DISTINCT antecedent, consequent FROM ranked WHERE place <= 5) AS listed,
            _buyers_of(ARRAY[antecedent, consequent], shop)
    )
    SELECT own, other, count, customers, count::float8 / own_count, count::float8 / other_count, adjusted_lift
    FROM ranked JOIN judged USING (antecedent, consequent) WHERE place <= 5 AND enough ORDER BY own COLLATE "C", place;
END;

-- A product's `companions`, or a category's partners. `dependence` is the confidence of the rule in the other
-- direction: the share of the companion's baskets that hold the subject.
CREATE FUNCTION page_companions(
    subject text DEFAULT NULL, level text DEFAULT NULL, groups text[] DEFAULT NULL, since date DEFAULT NULL, until date DEFAULT NULL
) RETURNS TABLE (
    item text, companion text, count int, customers int, confidence float8, dependence float8, adjusted_lift float8,
    via text, weak boolean
)
LANGUAGE plpgsql STABLE PARALLEL SAFE SECURITY DEFINER SET search_path FROM CURRENT SET jit = off AS $$
#variable_conflict use_column
DECLARE
    m CONSTANT levels := _level_of(level);
    segment CONSTANT int[] := _segment('The page', NULL, groups, since, until);
    size CONSTANT float8 := coalesce(cardinality(segment), (SELECT baskets FROM settings));
BEGIN
    IF m.level = 0 THEN
        RETURN QUERY
        SELECT item, companion, count, customers, confidence, lift * round(count / confidence) / size, adjusted_lift, via, weak
        FROM companions(subject, groups => groups, since => since, until => until);
    ELSE
        RETURN QUERY SELECT *, NULL, false FROM _partners(subject, _baseline(m, segment));
    END IF;
END $$;
COMMENT ON FUNCTION page_companions IS 'For the page: what belongs with a product or category, and how much it depends on it.';
CALL _open_to_readers('page_companions');

-- A row for each of a product's first three substitutes, or one row if it has none. `customers` and `at_risk` are the
-- product's own, as `range_review` has them. One pass over the baskets gives them for every product.
CREATE FUNCTION page_delisting(subject text DEFAULT NULL)
RETURNS TABLE (item text, substitute text, shared_level text, shared_customers int, customers int, at_risk numeric)
LANGUAGE plpgsql STABLE PARALLEL SAFE SECURITY DEFINER SET search_path FROM CURRENT
SET jit = off SET plan_cache_mode = force_custom_plan SET enable_nestloop = off SET enable_mergejoin = off SET work_mem = '64MB' AS $$
#variable_conflict use_column
DECLARE
    products CONSTANT text[] := ARRAY(SELECT code FROM item WHERE level = 0 AND (subject IS NULL OR code = subject));
    fewest CONSTANT int := _least_count();
    valued CONSTANT boolean := (_level_of(NULL)).valued;
BEGIN
    RETURN QUERY
    WITH stand_in AS MATERIALIZED (
        SELECT _item_id(item) AS id, _item_id(substitute) AS other, rank, substitute, distance FROM _ranked_substitutes(products, 3, 1)
    ), wanted AS (
        SELECT _item_id(subject) AS id UNION SELECT other FROM stand_in
    ), bought AS MATERIALIZED (
        SELECT id, customer, sum(coalesce(amount, 1)) AS amount FROM (
            SELECT customer COLLATE "C", unnest(items) AS id, unnest(amounts) AS amount FROM basket
            WHERE subject IS NULL OR tid = ANY (ARRAY(SELECT unnest(_tids_of_item(id)) FROM wanted))
        ) AS line
        WHERE subject IS NULL OR id IN (TABLE wanted) GROUP BY id, customer
    ), buys_both AS MATERIALIZED (
        SELECT * FROM (SELECT id, other, customer FROM stand_in JOIN bought USING (id) OFFSET 0) AS own
        WHERE EXISTS (SELECT FROM bought WHERE id = other AND customer = own.customer)
    ), shared AS (
        SELECT id, other, count(*)::int AS shared_customers FROM buys_both GROUP BY id, other HAVING count(*) >= fewest
    ), stake AS (
        SELECT id, count(customer)::int AS customers, coalesce(sum(amount) FILTER (WHERE is_safe IS NULL), 0) AS at_risk
        FROM bought LEFT JOIN (SELECT DISTINCT id, customer, true AS is_safe FROM buys_both) AS safe USING (id, customer)
        GROUP BY id
    )
    SELECT code, substitute, level.name, shared_customers, CASE WHEN customers >= fewest THEN customers END,
        CASE WHEN count < fewest THEN NULL WHEN valued THEN _as_value(at_risk) ELSE at_risk END
    FROM item JOIN stake USING (id) LEFT JOIN stand_in USING (id) LEFT JOIN shared USING (id, other)
        LEFT JOIN level ON level.level = distance
    WHERE item.level = 0 AND (subject IS NULL OR code = subject) ORDER BY code COLLATE "C", rank;
END $$;
COMMENT ON FUNCTION page_delisting IS 'For the page: what could replace a product and why, and what delisting it would put at risk.';
CALL _open_to_readers('page_delisting');

CREATE FUNCTION page_next(subject text DEFAULT NULL)
RETURNS TABLE (item text, next_item text, count int, customers int, confidence float8, lift float8, weak boolean)
LANGUAGE sql STABLE PARALLEL SAFE SECURITY DEFINER SET search_path FROM CURRENT
BEGIN ATOMIC
    SELECT subject, item, count, customers, confidence, lift, weak FROM next_purchases(ARRAY[subject], 5) WHERE subject IS NOT NULL
    UNION ALL
    SELECT item, next_item, count, customers, confidence, lift, weak FROM all_next_purchases(5) WHERE subject IS NULL;
END;
COMMENT ON FUNCTION page_next IS 'For the page: a product''s first five next purchases.';
CALL _open_to_readers('page_next');

-- The sales cover `days` of a period's `full_days`. A period of one basket is left out, since it would show that basket.
CREATE FUNCTION page_periods(groups text[] DEFAULT NULL) RETURNS TABLE (period date, baskets int, days int, full_days int)
LANGUAGE plpgsql STABLE PARALLEL SAFE SECURITY DEFINER
SET search_path FROM CURRENT SET jit = off SET plan_cache_mode = force_custom_plan AS $$
#variable_conflict use_column
BEGIN
    RETURN QUERY
    SELECT * FROM (
        SELECT period, baskets, least(ending, last_day + 1) - greatest(period, first_day), ending - period
        FROM sales_period, _chart_period(last_day - first_day) AS every, _periods(every, groups, _check_periods(every, groups)),
            LATERAL (SELECT (period + ('1 ' || every)::interval)::date) AS next (ending)
        WHERE baskets > 1 ORDER BY period DESC LIMIT 36
    ) AS latest ORDER BY period;
END $$;
COMMENT ON FUNCTION page_periods IS 'For the page: the latest days, weeks or months, with their baskets.';
CALL _open_to_readers('page_periods');

-- A subject's baskets in each of those periods. It is `new_since` its first one if, at the rate at which it has sold
-- from then on, the periods before would have had ten of its baskets.
CREATE FUNCTION page_trend(subject text DEFAULT NULL, level text DEFAULT NULL, groups text[] DEFAULT NULL)
RETURNS TABLE (item text, counts int[], new_since date)
LANGUAGE plpgsql STABLE PARALLEL SAFE SECURITY DEFINER
SET search_path FROM CURRENT SET jit = off SET plan_cache_mode = force_custom_plan SET work_mem = '64MB' AS $$
#variable_conflict use_column
DECLARE
    m CONSTANT levels := _level_of(level);
    every CONSTANT text := (SELECT _chart_period(last_day - first_day) FROM sales_period);
    zone CONSTANT text := _check_periods(every, groups);
    wanted CONSTANT int := _item_id(subject, m.level);
    tids CONSTANT int[] := _tids_of_item(wanted, m.level);
BEGIN
    RETURN QUERY
    WITH shown AS MATERIALIZED (
        SELECT period, sum(baskets) OVER (ORDER BY period) - baskets AS earlier, sum(baskets) OVER (ORDER BY period DESC) AS later
        FROM page_periods(groups)
    ), counted AS MATERIALIZED (
        SELECT id, period, count(*)::int FROM (
            SELECT _period_of(sold_at, every, zone) AS period, unnest(held.items) AS id
            FROM _baskets_in(groups, NULL, NULL) JOIN contents AS held USING (tid)
            WHERE level = m.level AND (subject IS NULL OR tid = ANY (tids))
        ) AS line
        WHERE subject IS NULL OR id = wanted GROUP BY id, period
    ), series AS (
        SELECT id, array_agg(coalesce(count, 0) ORDER BY period) AS counts, sum(count) AS total, first
        FROM (SELECT id, min(period) AS first FROM counted GROUP BY id) AS sold CROSS JOIN shown LEFT JOIN counted USING (id, period)
        GROUP BY id, first
    )
    SELECT code, counts, CASE WHEN total * earlier >= 10 * later THEN period END
    FROM series JOIN item USING (id) LEFT JOIN shown ON period = first WHERE level = m.level ORDER BY code COLLATE "C";
END $$;
COMMENT ON FUNCTION page_trend IS 'For the page: the baskets of a product or category in each of the page''s periods.';
CALL _open_to_readers('page_trend');

-- A group is `too_small` to judge if it has under 20 baskets, or a few customers make up most of them.
CREATE FUNCTION page_groups() RETURNS TABLE (group_name text, count int, support float8, customers int, too_small boolean)
LANGUAGE sql STABLE PARALLEL SAFE SECURITY DEFINER SET search_path FROM CURRENT SET jit = off SET work_mem = '32MB'
BEGIN ATOMIC
    SELECT group_name, size, size::float8 / (SELECT baskets FROM settings), customers, size < 20 OR NOT enough
    FROM (
        SELECT group_name, count(*)::int AS size, array_agg(customer) AS buyers FROM basket
        WHERE group_name IS NOT NULL AND cardinality(items) > 0 GROUP BY group_name
    ) AS sizes, _buyers(buyers, (SELECT _knows_most_customers()), (SELECT _least_count()))
    ORDER BY size DESC, group_name COLLATE "C";
END;
COMMENT ON FUNCTION page_groups IS 'For the page: each group''s size, and whether it is too small to judge.';
CALL _open_to_readers('page_groups');
