-- What the model covers: its period, groups and categories.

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

CREATE FUNCTION segment(groups text[] DEFAULT NULL, since timestamptz DEFAULT NULL, until timestamptz DEFAULT NULL)
RETURNS text[]
LANGUAGE plpgsql STABLE PARALLEL SAFE SECURITY DEFINER
SET search_path FROM CURRENT SET jit = off SET plan_cache_mode = force_custom_plan SET work_mem = '64MB' AS $$
BEGIN
    PERFORM _check_segment('segment', groups, since, until);
    RETURN ARRAY(SELECT b.basket FROM _baskets_in(groups, since, until) AS b ORDER BY tid);
END $$;
COMMENT ON FUNCTION segment IS 'The keys of the baskets of these groups, sold from one time up to, but not at, another.';
