-- The itemsets of a question, by the quickest way that is exact.
--
-- They pass from function to function as rows, which spill to disk, and not as arrays, which would fill memory.

-- A closed row stands for its subsets, each of which has the highest count of a row that holds it.
CREATE FUNCTION _derived_itemsets(q question) RETURNS SETOF counted_itemset
LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path FROM CURRENT SET work_mem = '16MB' AS $$
DECLARE
    seed CONSTANT bigint := (q.model).seed;
BEGIN
    RETURN QUERY
    WITH RECURSIVE subset (items, key, rest, count) AS (
        SELECT q.containing, _key_of(q.containing, seed), items, count FROM _stored_for(q)
        UNION ALL
        SELECT CASE WHEN q.containing = '{}' THEN items || rest[place] ELSE _with_item(items, rest[place]) END,
            key # _item_key(rest[place], seed), CASE WHEN cardinality(items) + 1 < q.max_length
                THEN rest[place + 1:] END, count
        FROM (SELECT *, generate_subscripts(rest, 1) AS place FROM subset) AS step
        WHERE rest[place] <> ALL (q.containing)
    )
    SELECT DISTINCT ON (key) items, count, NULL::numeric, key FROM subset
    WHERE cardinality(items) BETWEEN 1 AND q.max_length ORDER BY key, count DESC;
END $$;

-- A value is NULL unless it was stored. Long closed rows have so many subsets in common that mining is quicker.
CREATE FUNCTION _itemsets_of(q question) RETURNS SETOF counted_itemset
LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path FROM CURRENT SET jit = off SET plan_cache_mode = force_custom_plan AS $$
DECLARE
    given CONSTANT int := cardinality(q.containing);
BEGIN
    IF NOT _is_stored(q) THEN
        RETURN QUERY SELECT * FROM _mined_itemsets(q);
    ELSIF (q.model).keep = 'all' OR q.max_length = 1 THEN
        RETURN QUERY SELECT items, count, value, key FROM _stored_for(q);
    ELSIF (
        SELECT sum(alike * _choose_up_to(length - given, q.max_length - given)) > 1000000 + 20 * sum(alike)
        FROM (SELECT length, count(*) AS alike FROM _stored_for(q) GROUP BY length) AS lengths
    ) THEN
        RETURN QUERY SELECT * FROM _mined_itemsets(q);
    ELSE
        RETURN QUERY SELECT * FROM _derived_itemsets(q);
    END IF;
END $$;

CREATE FUNCTION _lacks_values(q question) RETURNS boolean
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN (q).model.valued AND NOT _has_rows(q);

-- The same, with every value. Batches keep the arrays small.
CREATE FUNCTION _valued_itemsets_of(q question) RETURNS SETOF counted_itemset
LANGUAGE sql STABLE PARALLEL SAFE
BEGIN ATOMIC
    SELECT * FROM _itemsets_of(q) WHERE NOT _lacks_values(q)
    UNION ALL
    SELECT valued.* FROM (
        SELECT array_agg(ROW(items, count, value, key)::counted_itemset) AS batch
        FROM _itemsets_of(q) WITH ORDINALITY WHERE _lacks_values(q) GROUP BY ordinality / 200000
    ) AS batches, _recounted(batch, (q).model.level, coalesce((q).segment, CASE WHEN (q).containing <> '{}'
        THEN _tids_with(_item_ids((q).containing, (q).model.level), (q).model.level)
    END)) AS valued;
END;

-- The same, with all their subsets. Those that lack an item of `containing` are counted, but not valued.
CREATE FUNCTION _family_of(q question) RETURNS SETOF counted_itemset
LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path FROM CURRENT AS $$
DECLARE
    at_level CONSTANT int := (q.model).level;
    given CONSTANT int := cardinality(q.containing);
BEGIN
    IF given = 0 THEN
        RETURN QUERY SELECT * FROM _valued_itemsets_of(q);
        RETURN;
    END IF;
    RETURN QUERY
    WITH RECURSIVE holding AS (
        SELECT * FROM _valued_itemsets_of(q)
    ), subset (items, key, rest) AS (
        SELECT items, key, q.containing FROM holding WHERE given = 1 OR (
            SELECT _check_size(count(*) * 2 ^ least(given, 64), 2e6, 'subsets', 'Name fewer items in containing.')
            FROM holding
        ) IS NOT NULL
        UNION ALL
        -- Items are dropped in their order, so each subset comes up once.
        SELECT array_remove(items, rest[place]), key # _item_key(rest[place], (q.model).seed), rest[place + 1:]
        FROM (SELECT *, generate_subscripts(rest, 1) AS place FROM subset) AS step
    ), lacking AS MATERIALIZED (
        SELECT items, CASE WHEN q.segment IS NULL THEN coalesce(
            (SELECT count FROM stored WHERE key = subset.key),
            CASE (q.model).keep WHEN 'closed' THEN _stored_count(items, at_level) END
        ) END AS count, NULL::numeric AS value, key
        FROM subset WHERE items <> '{}' AND NOT items @> q.containing
    )
    SELECT * FROM holding
    UNION ALL
    SELECT * FROM lacking WHERE count IS NOT NULL
    UNION ALL
    SELECT items, count, NULL, key
    FROM _recounted(ARRAY(SELECT lacking::counted_itemset FROM lacking WHERE count IS NULL), at_level, q.segment);
END $$;
