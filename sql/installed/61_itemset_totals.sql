-- The money and the customers behind an itemset.

CREATE FUNCTION distinct_items(items text[]) RETURNS int
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN (SELECT count(DISTINCT item COLLATE "C") FROM unnest(items) AS item);

CREATE FUNCTION value_of(items text[], level text DEFAULT NULL) RETURNS numeric
LANGUAGE plpgsql STABLE PARALLEL SAFE SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE
    m levels := level_of(level);
BEGIN
    PERFORM require_option('value', 'value_of');
    IF items IS NULL OR shown_count(exact_count(items, m.level), distinct_items(items)) IS NULL THEN
        RETURN NULL;
    END IF;
    RETURN coalesce(exact_value(items, m.level), 0);
END $$;
COMMENT ON FUNCTION value_of IS 'The amounts of these items, summed over the baskets that hold them all.';
CALL open_to_readers('value_of');

CREATE FUNCTION customers_of(
    items text[], level text DEFAULT NULL,
    groups text[] DEFAULT NULL, since timestamptz DEFAULT NULL, until timestamptz DEFAULT NULL
) RETURNS int
LANGUAGE plpgsql STABLE PARALLEL SAFE SECURITY DEFINER
SET search_path FROM CURRENT SET jit = off SET plan_cache_mode = force_custom_plan AS $$
DECLARE
    m levels := level_of(level);
    tids int[];
BEGIN
    PERFORM require_option('customer', 'customers_of'), check_segment('customers_of', groups, since, until);
    IF num_nonnulls(groups, since, until) > 0 THEN
        PERFORM require_baskets('customers_of in a segment');
    END IF;
    tids := tids_with(item_ids(items, m.level), m.level);
    IF items IS NULL OR shown_count(cardinality(tids), distinct_items(items)) IS NULL THEN
        RETURN NULL;
    END IF;
    RETURN (SELECT count(DISTINCT customer COLLATE "C") FROM baskets_in(groups, since, until) WHERE tid = ANY (tids));
END $$;
COMMENT ON FUNCTION customers_of IS 'How many customers have a basket that holds all these items.';
CALL open_to_readers('customers_of');
