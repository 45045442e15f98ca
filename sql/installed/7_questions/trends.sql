-- One rule, or every item, in each period and in each group. Such a part of the baskets is called a slice here.

CREATE FUNCTION _period_of(moment timestamptz, every text, zone text) RETURNS date
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN CASE WHEN moment BETWEEN '0001-01-01Z' AND '9999-12-31Z' THEN date_trunc(every, moment AT TIME ZONE zone)::date END;

-- The periods that have sales. Each is counted as one range of the index on time, which spares converting every
-- basket's time, and the next is found by the next sale, so that a gap costs nothing.
CREATE FUNCTION _periods(every text, groups text[], zone text) RETURNS TABLE (period date, baskets int)
LANGUAGE sql STABLE PARALLEL SAFE
BEGIN ATOMIC
    WITH RECURSIVE walk (period, first, ending, last_sale) AS (
        SELECT NULL::date, NULL::timestamptz, first_sale, last_sale FROM trading_period
        UNION ALL
        SELECT this.period, next.first,
            greatest(_moment_of(this.period + ('1 ' || every)::interval, zone), next.first + interval '1 microsecond'),
            last_sale
        FROM walk,
            LATERAL (
                SELECT sold_at FROM basket WHERE sold_at >= ending AND sold_at <= last_sale AND cardinality(items) > 0
                ORDER BY sold_at LIMIT 1
            ) AS next (first),
            _period_of(next.first, every, zone) AS this (period)
    )
    SELECT period, baskets::int
    FROM walk, LATERAL (
        SELECT count(*) AS baskets FROM basket
        WHERE sold_at >= first AND sold_at < ending AND cardinality(items) > 0 AND (groups IS NULL OR group_name = ANY (groups))
    ) AS counted
    WHERE baskets > 0;
END;

-- The baskets that hold either side of a rule. With no consequent, those that hold the antecedent.
CREATE FUNCTION _rule_sides(antecedent text[], consequent text[], level int)
RETURNS TABLE (sold_at timestamptz, group_name text, has_antecedent boolean, has_consequent boolean)
LANGUAGE plpgsql STABLE PARALLEL SAFE
SET search_path FROM CURRENT SET jit = off SET plan_cache_mode = force_custom_plan AS $$
DECLARE
    lefts int[] := _tids_with(_item_ids(coalesce(antecedent, '{}'), level), level);
    rights int[] := CASE WHEN cardinality(consequent) > 0 THEN _tids_with(_item_ids(consequent, level), level) ELSE '{}' END;
BEGIN
    RETURN QUERY
    SELECT b.sold_at, b.group_name, tid = ANY (lefts), tid = ANY (rights) FROM basket AS b WHERE tid = ANY (lefts || rights);
END $$;

-- A rule's figures in one slice, as the caller may see them. In a slice of one basket, the counts of single items
-- would give away that basket, so they are hidden too.
CREATE FUNCTION _slice_figures(
    left_length int, whole_length int, is_rule boolean, baskets int, lefts bigint, rights bigint, boths bigint
) RETURNS TABLE (count int, antecedent_count int, confidence float8, lift float8, support float8)
LANGUAGE sql STABLE PARALLEL SAFE
BEGIN ATOMIC
    SELECT k, a, CASE WHEN is_rule THEN k::float8 / nullif(a, 0) END, (k::bigint * baskets)::float8 / nullif(a * rights, 0),
        k::float8 / baskets
    FROM (VALUES (true)) AS always LEFT JOIN (
        SELECT _shown_count(coalesce(CASE WHEN is_rule THEN boths ELSE lefts END, 0), whole_length) AS k,
            _shown_count(coalesce(lefts, 0), left_length) AS a
    ) AS shown ON baskets > 1 OR _least_count() = 1;
END;

CREATE FUNCTION trend(
    antecedent text[], consequent text[] DEFAULT NULL, every text DEFAULT 'week', groups text[] DEFAULT NULL,
    level text DEFAULT NULL
) RETURNS TABLE (period date, baskets int, count int, antecedent_count int, confidence float8, lift float8, support float8)
LANGUAGE plpgsql STABLE PARALLEL SAFE SECURITY DEFINER SET search_path FROM CURRENT SET jit = off AS $$
#variable_conflict use_column
DECLARE
    m levels := _level_of(level);
    left_length int := _distinct_items(antecedent);
    whole_length int := _distinct_items(antecedent || consequent);
    is_rule boolean := cardinality(consequent) > 0;
    zone text := _check_periods(every, groups);
BEGIN
    RETURN QUERY
    SELECT period, baskets, figures.*
    FROM _periods(every, groups, zone) LEFT JOIN (
        SELECT _period_of(sold_at, every, zone) AS period, count(*) FILTER (WHERE has_antecedent) AS lefts,
            count(*) FILTER (WHERE has_consequent) AS rights, count(*) FILTER (WHERE has_antecedent AND has_consequent) AS boths
        FROM _rule_sides(antecedent, consequent, m.level) WHERE groups IS NULL OR group_name = ANY (groups)
        GROUP BY 1
    ) AS counted USING (period),
        _slice_figures(left_length, whole_length, is_rule, baskets, lefts, rights, boths) AS figures
    ORDER BY period;
END $$;
COMMENT ON FUNCTION trend IS 'Some items, or a rule, in each day, week or month that has sales.';
CALL _open_to_readers('trend');

CREATE FUNCTION by_group(
    antecedent text[], consequent text[] DEFAULT NULL, level text DEFAULT NULL,
    since timestamptz DEFAULT NULL, until timestamptz DEFAULT NULL
)
RETURNS TABLE (group_name text, baskets int, count int, antecedent_count int, confidence float8, lift float8, support float8)
LANGUAGE plpgsql STABLE PARALLEL SAFE SECURITY DEFINER
SET search_path FROM CURRENT SET jit = off SET plan_cache_mode = force_custom_plan AS $$
#variable_conflict use_column
DECLARE
    m levels := _level_of(level);
    left_length int := _distinct_items(antecedent);
    whole_length int := _distinct_items(antecedent || consequent);
    is_rule boolean := cardinality(consequent) > 0;
BEGIN
    PERFORM _require_option('group', 'by_group'), _check_segment('by_group', NULL, since, until);
    IF coalesce(since, until) IS NOT NULL THEN
        PERFORM _require_baskets('by_group for a period');
    END IF;
    RETURN QUERY
    SELECT name, baskets, figures.*
    FROM (
        SELECT group_name AS name, count(*)::int AS baskets FROM _baskets_in(NULL, since, until)
        WHERE group_name IS NOT NULL GROUP BY 1
    ) AS sizes LEFT JOIN (
        SELECT group_name AS name, count(*) FILTER (WHERE has_antecedent) AS lefts,
            count(*) FILTER (WHERE has_consequent) AS rights, count(*) FILTER (WHERE has_antecedent AND has_consequent) AS boths
        FROM _rule_sides(antecedent, consequent, m.level) WHERE (since IS NULL OR sold_at >= since) AND (until IS NULL OR sold_at < until)
        GROUP BY 1
    ) AS counted USING (name),
        _slice_figures(left_length, whole_length, is_rule, baskets, lefts, rights, boths) AS figures
    ORDER BY baskets DESC, name COLLATE "C";
END $$;
COMMENT ON FUNCTION by_group IS 'Some items, or a rule, in each group.';
CALL _open_to_readers('by_group');

CREATE FUNCTION item_trends(every text DEFAULT 'week', groups text[] DEFAULT NULL)
RETURNS TABLE (item text, period date, baskets int, count int)
LANGUAGE plpgsql STABLE PARALLEL SAFE SECURITY DEFINER SET search_path FROM CURRENT SET jit = off SET work_mem = '64MB' AS $$
#variable_conflict use_column
DECLARE
    zone text := _check_periods(every, groups);
BEGIN
    RETURN QUERY
    SELECT code, period, baskets, counted.count::int
    FROM (
        SELECT id, period, count(*)
        FROM (SELECT _period_of(sold_at, every, zone) AS period, unnest(items) AS id FROM _baskets_in(groups, NULL, NULL)) AS line
        GROUP BY id, period
    ) AS counted JOIN _periods(every, groups, zone) USING (period) JOIN item USING (id)
    WHERE level = 0 AND baskets >= (SELECT _least_count());
END $$;
COMMENT ON FUNCTION item_trends IS 'Every item in each period in which it was sold.';
CALL _open_to_readers('item_trends');

CREATE FUNCTION item_groups() RETURNS TABLE (item text, group_name text, baskets int, count int)
LANGUAGE plpgsql STABLE PARALLEL SAFE SECURITY DEFINER
SET search_path FROM CURRENT SET jit = off SET work_mem = '64MB' AS $$
#variable_conflict use_column
BEGIN
    PERFORM _require_option('group', 'item_groups');
    RETURN QUERY
    SELECT code, name, baskets, counted.count::int
    FROM (
        SELECT id, name, count(*) FROM (SELECT group_name AS name, unnest(items) AS id FROM basket) AS line GROUP BY id, name
    ) AS counted JOIN groups USING (name) JOIN item USING (id)
    WHERE level = 0 AND baskets >= (SELECT _least_count());
END $$;
COMMENT ON FUNCTION item_groups IS 'Every item in each group in which it was sold.';
CALL _open_to_readers('item_groups');
