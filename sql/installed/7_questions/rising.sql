-- The items and pairs whose share of the baskets has changed most clearly.

-- A period, or if `earlier` the same number of days before it, as a part of the two together.
CREATE FUNCTION _two_periods(
    since date, until date, groups text[], level text, earlier boolean, OUT part baseline, OUT whole baseline
) LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path FROM CURRENT SET plan_cache_mode = force_custom_plan AS $$
DECLARE
    m CONSTANT levels := _level_of(level);
    zone CONSTANT text := _check_periods('day', groups);
    sales record;
    opening timestamptz;
    middle timestamptz;
    ending timestamptz;
BEGIN
    PERFORM _check_segment('rising', groups, since, until);
    SELECT * INTO sales FROM sales_period;
    until := greatest(least(until, sales.last_day + 1, '9999-01-01'), '0002-01-01');
    since := greatest(least(coalesce(since, until - 28), until), sales.first_day, '0001-06-01');
    opening := _moment_of(greatest(since - (until - since), sales.first_day), zone);
    middle := _moment_of(since, zone);
    ending := _moment_of(until, zone);
    whole := _baseline(m, ARRAY(SELECT tid FROM _baskets_in(groups, opening, ending) ORDER BY tid));
    part := _baseline(m, ARRAY(SELECT tid FROM _baskets_in(groups, opening, ending) WHERE (sold_at < middle) = earlier ORDER BY tid));
END $$;

CREATE FUNCTION rising(
    since date DEFAULT NULL, until date DEFAULT NULL, groups text[] DEFAULT NULL, level text DEFAULT NULL,
    top int DEFAULT NULL, falling boolean DEFAULT false, within text DEFAULT NULL
) RETURNS TABLE (
    item text, count_before int, count_after int, support_before float8, support_after float8, ratio float8, z float8,
    customers int
)
LANGUAGE sql STABLE PARALLEL SAFE SECURITY DEFINER SET search_path FROM CURRENT SET jit = off
BEGIN ATOMIC
    SELECT c.items[1], c.count_before, c.count_after, c.support_before, c.support_after, c.ratio, c.z, c.customers
    FROM _two_periods(since, until, groups, level, falling IS TRUE),
        _items_apart(part, whole, 1, _check_at_least('top', top, 0), _within(within, level)) AS found,
        _as_change(found, falling IS TRUE) AS c;
END;
COMMENT ON FUNCTION rising IS 'The items whose share of the baskets rose, or fell, against the same number of days before.';
CALL _open_to_readers('rising');

CREATE FUNCTION rising_pairs(
    since date DEFAULT NULL, until date DEFAULT NULL, groups text[] DEFAULT NULL, level text DEFAULT NULL,
    top int DEFAULT 20, falling boolean DEFAULT false, within text DEFAULT NULL, min_count bigint DEFAULT NULL
) RETURNS SETOF pair_change
LANGUAGE sql STABLE PARALLEL SAFE SECURITY DEFINER SET search_path FROM CURRENT SET jit = off
BEGIN ATOMIC
    SELECT c.* FROM _two_periods(since, until, groups, level, falling IS TRUE), _pairs_apart(
        part, whole, 1, coalesce(_check_at_least('top', top, 0), 20), _within(within, level), _threshold(NULL, min_count, 1)
    ) AS found, _as_change(found, falling IS TRUE) AS c;
END;
COMMENT ON FUNCTION rising_pairs IS 'The real pairs whose share of the baskets rose, or fell, against the same number of days before.';
CALL _open_to_readers('rising_pairs');
