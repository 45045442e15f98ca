-- Frequent, closed and maximal itemsets, and generators.

CREATE TYPE itemset_row AS (items text[], length int, count int, support float8, value numeric);

CREATE FUNCTION _as_itemset(items text[], count int, baskets int, value numeric) RETURNS SETOF itemset_row
LANGUAGE sql IMMUTABLE PARALLEL SAFE
BEGIN ATOMIC
    SELECT items, cardinality(items), count, count::float8 / nullif(baskets, 0), value;
END;

CREATE FUNCTION frequent_itemsets(
    min_support float8 DEFAULT NULL, min_count bigint DEFAULT NULL, max_length int DEFAULT NULL,
    containing text[] DEFAULT NULL, level text DEFAULT NULL,
    groups text[] DEFAULT NULL, since date DEFAULT NULL, until date DEFAULT NULL
) RETURNS SETOF itemset_row
LANGUAGE sql STABLE PARALLEL SAFE SECURITY DEFINER SET search_path FROM CURRENT SET jit = off
BEGIN ATOMIC
    SELECT i.*
    FROM _question(
        level, min_support, min_count, max_length, containing, _segment('frequent_itemsets', NULL, groups, since, until)
    ) AS q, _valued_itemsets_of(q) AS found, _as_itemset(found.items, found.count, q.baskets, found.value) AS i;
END;
COMMENT ON FUNCTION frequent_itemsets IS 'The itemsets that reach the thresholds.';

-- Whether a view can read the store in place, so that a query's own conditions reach the tables and their indexes.
-- Such a condition sees rows before the view's own do, so no level may store any that are hidden from the reader.
CREATE FUNCTION _in_place() RETURNS boolean
LANGUAGE sql STABLE PARALLEL SAFE SECURITY DEFINER SET search_path FROM CURRENT
RETURN (SELECT every(keep = 'all' AND stored_floors[1] >= _least_count()) FROM settings, level);
CALL _open_to_readers('_in_place');

CREATE VIEW frequent_itemsets AS
SELECT i.* FROM level JOIN stored AS s USING (level), _as_itemset(s.items, s.count, baskets, s.value) AS i
WHERE _in_place() AND s.level = 0 AND s.count >= _floor_at(floors, s.length)
UNION ALL
SELECT * FROM frequent_itemsets() WHERE NOT _in_place();
COMMENT ON VIEW frequent_itemsets IS 'The itemsets of each length, down to its floor.';
CALL _open_to_readers('frequent_itemsets');

-- The same question at one count for all lengths: the highest of its floors.
CREATE FUNCTION _at_one_floor(q question) RETURNS question
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
BEGIN
    q.floors := q.floors[cardinality(q.floors):];
    RETURN q;
END $$;

CREATE FUNCTION generators(
    min_support float8 DEFAULT NULL, min_count bigint DEFAULT NULL, max_length int DEFAULT NULL, level text DEFAULT NULL
) RETURNS SETOF itemset_row
LANGUAGE plpgsql STABLE PARALLEL SAFE SECURITY DEFINER
SET search_path FROM CURRENT SET jit = off SET work_mem = '24MB' SET enable_mergejoin = off AS $$
DECLARE
    q CONSTANT question := _at_one_floor(_question(level, min_support, min_count, max_length));
BEGIN
    RETURN QUERY
    WITH family AS (SELECT * FROM _valued_itemsets_of(q)), implied AS (
        SELECT whole.key
        FROM (SELECT key, count, key # _item_key(unnest(items), (q.model).seed) AS part FROM family) AS whole
            JOIN family ON (family.key, family.count) = (part, whole.count)
    )
    SELECT i.* FROM family AS f, _as_itemset(f.items, f.count, q.baskets, f.value) AS i
    WHERE NOT EXISTS (SELECT FROM implied WHERE key = f.key);
END $$;
COMMENT ON FUNCTION generators IS 'The frequent itemsets that no subset equals in count.';
CALL _open_to_readers('generators');

-- Whether one more item is in `needed` of an itemset's baskets. The first few baskets mostly settle it.
CREATE FUNCTION _extends(length int, tids int[], needed int, level int) RETURNS boolean
LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path FROM CURRENT SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    seen int := least(needed, cardinality(tids) - needed + 1) + 1;
    best int;
BEGIN
    LOOP
        seen := least(2 * seen, cardinality(tids));
        -- The itemset's own items have the highest count.
        best := coalesce((
            SELECT count(*) FROM (SELECT unnest(items) AS id FROM _contents_of(tids[:seen], level)) AS line
            GROUP BY id ORDER BY 1 DESC OFFSET length LIMIT 1
        ), 0);
        IF best >= needed OR best + cardinality(tids) - seen < needed THEN
            RETURN best >= needed;
        END IF;
    END LOOP;
END $$;

-- The itemsets with no superset that keeps their count, or (`maximal`) that reaches the threshold.
CREATE FUNCTION _unextended(q question, maximal boolean) RETURNS SETOF itemset_row
LANGUAGE plpgsql STABLE PARALLEL SAFE
SET search_path FROM CURRENT SET jit = off SET work_mem = '24MB' SET plan_cache_mode = force_custom_plan AS $$
DECLARE
    at_level CONSTANT int := (q.model).level;
    needed CONSTANT int := q.floors[1];
BEGIN
    q.advised_length := 0;
    IF (q.model).keep = 'closed' AND _is_stored(q) THEN
        RETURN QUERY
        SELECT i.* FROM _stored_for(q) AS s, _as_itemset(s.items, s.count, q.baskets, s.value) AS i
        WHERE extension_count < CASE WHEN maximal THEN needed ELSE s.count END;
        RETURN;
    END IF;
    RETURN QUERY
    WITH family AS (SELECT * FROM _valued_itemsets_of(q)), longer AS (
        SELECT key, max(count) AS count
        FROM (SELECT key # _item_key(unnest(items), (q.model).seed) AS key, count FROM family) AS subset GROUP BY key
    )
    SELECT i.*
    FROM family AS f
        LEFT JOIN (SELECT key, tids FROM stored_tids WHERE (level, length) = (at_level, q.max_length)
            AND (q.model).max_length > 0)
            AS longest USING (key),
        _as_itemset(f.items, f.count, q.baskets, f.value) AS i
    WHERE NOT EXISTS (SELECT FROM longer WHERE key = f.key AND (maximal OR count = f.count))
        -- Under --max-length, no superset of the longest is in the family, so the baskets have to say.
        AND (length < q.max_length OR NOT _extends(
            length, coalesce(tids, _tids_with(_item_ids(f.items, at_level), at_level)),
            CASE WHEN maximal THEN needed ELSE f.count END, at_level
        ));
END $$;

CREATE FUNCTION closed_itemsets(min_support float8 DEFAULT NULL, min_count bigint DEFAULT NULL, level text DEFAULT NULL)
RETURNS SETOF itemset_row
LANGUAGE sql STABLE PARALLEL SAFE SECURITY DEFINER SET search_path FROM CURRENT
BEGIN ATOMIC
    SELECT * FROM _unextended(_at_one_floor(_question(level, min_support, min_count)), false);
END;
COMMENT ON FUNCTION closed_itemsets IS 'The frequent itemsets that no superset equals in count.';

CREATE VIEW closed_itemsets AS SELECT * FROM closed_itemsets();
COMMENT ON VIEW closed_itemsets IS 'The closed itemsets at the highest floor.';
CALL _open_to_readers('closed_itemsets');

CREATE FUNCTION maximal_itemsets(
    min_support float8 DEFAULT NULL, min_count bigint DEFAULT NULL, level text DEFAULT NULL
)
RETURNS SETOF itemset_row
LANGUAGE sql STABLE PARALLEL SAFE SECURITY DEFINER SET search_path FROM CURRENT
BEGIN ATOMIC
    SELECT * FROM _unextended(_at_one_floor(_question(level, min_support, min_count)), true);
END;
COMMENT ON FUNCTION maximal_itemsets IS 'The frequent itemsets with no frequent superset.';

CREATE VIEW maximal_itemsets AS SELECT * FROM maximal_itemsets();
COMMENT ON VIEW maximal_itemsets IS 'The maximal itemsets at the highest floor.';
CALL _open_to_readers('maximal_itemsets');

CREATE FUNCTION itemsets_in(
    baskets text[], min_support float8 DEFAULT NULL, min_count bigint DEFAULT NULL, max_length int DEFAULT NULL,
    containing text[] DEFAULT NULL, level text DEFAULT NULL
) RETURNS SETOF itemset_row
LANGUAGE sql STABLE SECURITY DEFINER SET search_path FROM CURRENT SET jit = off
BEGIN ATOMIC
    SELECT i.*
    FROM _question(level, min_support, min_count, max_length, containing, _tids_of(baskets)) AS q,
        _valued_itemsets_of(q) AS found, _as_itemset(found.items, found.count, q.baskets, found.value) AS i;
END;
COMMENT ON FUNCTION itemsets_in IS 'The itemsets within the baskets that have these keys.';
