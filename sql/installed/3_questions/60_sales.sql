-- When and where the baskets were sold, and the segments that those two make.

-- The times that a calendar can show in any zone, and any program hold.
CREATE VIEW sale_times AS
SELECT sold_at FROM basket WHERE sold_at BETWEEN '0002-01-01Z' AND '9998-12-31Z' AND cardinality(items) > 0;

-- The first and the last sale that have a say in periods. A mistyped date lies years away from nearly all others. So
-- this starts a twentieth of the sales (at most 1,000) in from each end, and goes outward until a gap of two years.
CREATE VIEW trading_period AS
WITH RECURSIVE inset AS (
    SELECT greatest(count(*) / 20, (count(*) > 2)::int) FROM (SELECT FROM sale_times ORDER BY sold_at LIMIT 20000) AS timed
), outward (first, last) AS (
    SELECT (SELECT sold_at FROM sale_times ORDER BY sold_at OFFSET (TABLE inset) LIMIT 1),
        (SELECT sold_at FROM sale_times ORDER BY sold_at DESC OFFSET (TABLE inset) LIMIT 1)
    UNION
    SELECT (SELECT min(sold_at) FROM sale_times WHERE sold_at >= first - interval '2 years'),
        (SELECT max(sold_at) FROM sale_times WHERE sold_at <= last + interval '2 years')
    FROM outward
)
SELECT min(first) AS first_sale, max(last) AS last_sale FROM outward;

CREATE VIEW sales_period AS
SELECT first_sale, last_sale, time_zone,
    definition ->> 'value' IS NOT NULL AS has_value, definition ->> 'customer' IS NOT NULL AS has_customer,
    definition ->> 'time' IS NOT NULL AS has_time, definition ->> 'group' IS NOT NULL AS has_group,
    (first_sale AT TIME ZONE _time_zone())::date AS first_day, (last_sale AT TIME ZONE _time_zone())::date AS last_day
FROM (SELECT definition, definition ->> 'time_zone' AS time_zone FROM source) AS source, trading_period;
COMMENT ON VIEW sales_period IS 'The first and the last sale, the time zone, and which source options the model has.';
CALL _open_to_readers('sales_period');

CREATE VIEW groups AS
SELECT group_name AS name, count(*)::int AS baskets,
    min(sold_at) FILTER (WHERE sold_at BETWEEN first_sale AND last_sale) AS first_sale,
    max(sold_at) FILTER (WHERE sold_at BETWEEN first_sale AND last_sale) AS last_sale
FROM basket, trading_period WHERE group_name IS NOT NULL AND cardinality(items) > 0
GROUP BY group_name;
COMMENT ON VIEW groups IS 'Every group that has a basket.';
CALL _open_to_readers('groups');

CREATE VIEW item_categories AS
SELECT item.code AS item, level.name AS level, category.names[level.level] AS category
FROM item JOIN category USING (code) JOIN level ON category.names[level.level] IS NOT NULL
WHERE item.level = 0;
COMMENT ON VIEW item_categories IS 'The category of each item in each level.';
CALL _open_to_readers('item_categories');

-- The first moment at which the clocks of a zone show a time. Of a time that they show twice, AT TIME ZONE gives the
-- second, so a day whose first hour is repeated has to be reached from the end of the day before.
CREATE FUNCTION _moment_of(clock timestamp, zone text) RETURNS timestamptz
LANGUAGE sql STABLE STRICT PARALLEL SAFE
RETURN least(clock AT TIME ZONE zone, (clock - interval '1 microsecond') AT TIME ZONE zone + interval '1 microsecond');

-- The baskets of a segment. An argument that is NULL sets no condition.
CREATE FUNCTION _baskets_in(groups text[], since timestamptz, until timestamptz) RETURNS SETOF basket
LANGUAGE sql STABLE PARALLEL SAFE
BEGIN ATOMIC
    SELECT * FROM basket
    WHERE cardinality(items) > 0 AND (groups IS NULL OR group_name = ANY (groups))
        AND (since IS NULL OR sold_at >= since) AND (until IS NULL OR sold_at < until);
END;

CREATE FUNCTION _check_segment(question text, groups text[], since timestamptz, until timestamptz) RETURNS void
LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path FROM CURRENT AS $$
BEGIN
    IF groups IS NOT NULL THEN
        PERFORM _require_option('group', question || ' for a group');
    END IF;
    IF coalesce(since, until) IS NOT NULL THEN
        PERFORM _require_option('time', question || ' for a period');
    END IF;
    IF since > until THEN
        RAISE invalid_parameter_value USING MESSAGE = 'since is later than until. Swap them.';
    END IF;
END $$;

CREATE FUNCTION segment(groups text[] DEFAULT NULL, since timestamptz DEFAULT NULL, until timestamptz DEFAULT NULL)
RETURNS text[]
LANGUAGE plpgsql STABLE PARALLEL SAFE SECURITY DEFINER
SET search_path FROM CURRENT SET jit = off SET plan_cache_mode = force_custom_plan SET work_mem = '64MB' AS $$
BEGIN
    PERFORM _check_segment('segment', groups, since, until);
    RETURN ARRAY(SELECT b.basket FROM _baskets_in(groups, since, until) AS b ORDER BY tid);
END $$;
COMMENT ON FUNCTION segment IS 'The keys of the baskets of these groups, sold from one time up to, but not at, another.';
