-- How many baskets hold some items, what they earn, and who buys them.

CREATE FUNCTION count_of(items text[]) RETURNS int
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SECURITY DEFINER SET search_path FROM CURRENT SET jit = off AS $$
BEGIN
    RETURN _shown_count(_exact_count(items), cardinality(ARRAY(SELECT DISTINCT unnest(items))));
END $$;
COMMENT ON FUNCTION count_of IS 'The number of baskets that hold all these items.';
CALL _open_to_readers('count_of');

CREATE FUNCTION value_of(items text[], level text DEFAULT NULL) RETURNS numeric
LANGUAGE plpgsql STABLE PARALLEL SAFE SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE
    m levels := _level_of(level);
BEGIN
    PERFORM _require_option('value', 'value_of');
    IF items IS NULL OR _shown_count(_exact_count(items, m.level), _distinct_items(items)) IS NULL THEN
        RETURN NULL;
    END IF;
    RETURN coalesce(_exact_value(items, m.level), 0);
END $$;
COMMENT ON FUNCTION value_of IS 'The amounts of these items, summed over the baskets that hold them all.';
CALL _open_to_readers('value_of');

CREATE FUNCTION customers_of(
    items text[], level text DEFAULT NULL,
    groups text[] DEFAULT NULL, since timestamptz DEFAULT NULL, until timestamptz DEFAULT NULL
) RETURNS int
LANGUAGE plpgsql STABLE PARALLEL SAFE SECURITY DEFINER
SET search_path FROM CURRENT SET jit = off SET plan_cache_mode = force_custom_plan AS $$
DECLARE
    m levels := _level_of(level);
    tids int[];
BEGIN
    PERFORM _require_option('customer', 'customers_of'), _check_segment('customers_of', groups, since, until);
    IF num_nonnulls(groups, since, until) > 0 THEN
        PERFORM _require_baskets('customers_of in a segment');
    END IF;
    tids := _tids_with(_item_ids(items, m.level), m.level);
    IF items IS NULL OR _shown_count(cardinality(tids), _distinct_items(items)) IS NULL THEN
        RETURN NULL;
    END IF;
    RETURN (SELECT count(DISTINCT customer COLLATE "C") FROM _baskets_in(groups, since, until) WHERE tid = ANY (tids));
END $$;
COMMENT ON FUNCTION customers_of IS 'How many customers have a basket that holds all these items.';
CALL _open_to_readers('customers_of');

CREATE FUNCTION baskets_with(items text[]) RETURNS TABLE (basket text)
LANGUAGE sql STABLE STRICT PARALLEL SAFE SECURITY DEFINER SET search_path FROM CURRENT SET jit = off
BEGIN ATOMIC
    SELECT basket FROM unnest(_tids_with(_item_ids(items))) AS tid JOIN basket USING (tid) ORDER BY tid;
END;
COMMENT ON FUNCTION baskets_with IS 'The keys of the baskets that hold all these items.';

CREATE VIEW item_counts AS
SELECT name AS level, code AS item, item.count, value,
    CASE WHEN (SELECT _knows_returns()) THEN trim_scale(value + coalesce(returned, 0)) END AS net_value
FROM levels JOIN item USING (level)
    LEFT JOIN (SELECT key, value FROM stored WHERE length = 1) AS single ON valued AND key = _item_key(code, seed)
    LEFT JOIN (
        SELECT level, CASE level WHEN 0 THEN code ELSE names[level] END AS code, _as_value(sum(amount)) AS returned
        FROM returned_lines LEFT JOIN category USING (code) CROSS JOIN level GROUP BY 1, 2
    ) AS returns USING (level, code);
COMMENT ON VIEW item_counts IS 'Every product and category, however rare, with its count, its value, and that less all returns.';
CALL _open_to_readers('item_counts');

CREATE VIEW floors AS
SELECT length, _floor_at(floors, length) AS min_count
FROM settings, generate_series(1, cardinality(floors) + (cardinality(floors) > 1)::int) AS length;
COMMENT ON VIEW floors IS
    'The count from which itemsets of each length are stored. The last row holds for longer ones.';
CALL _open_to_readers('floors');
