-- The money and the customers behind an itemset.

CREATE FUNCTION _distinct_items(items text[]) RETURNS int
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN (SELECT count(DISTINCT item COLLATE "C") FROM unnest(items) AS item);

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
