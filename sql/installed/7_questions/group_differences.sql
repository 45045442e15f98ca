-- The products and the pairs that set a group apart. Its rest is the baskets of all the other groups, whichever are asked for.

CREATE FUNCTION group_differences(
    groups text[] DEFAULT NULL, since date DEFAULT NULL, until date DEFAULT NULL, level text DEFAULT NULL, top int DEFAULT 10,
    within text DEFAULT NULL, max_length int DEFAULT 2, min_count bigint DEFAULT NULL
) RETURNS TABLE (
    group_name text, items text[], count int, support float8, rest_count int, rest_support float8, ratio float8, z float8,
    adjusted_lift float8, customers int
)
LANGUAGE plpgsql STABLE PARALLEL SAFE SECURITY DEFINER
SET search_path FROM CURRENT SET jit = off SET plan_cache_mode = force_custom_plan SET work_mem = '32MB' AS $$
#variable_conflict use_column
DECLARE
    m CONSTANT levels := _level_of(level);
    most CONSTANT bigint := coalesce(_check_at_least('top', top, 0), 10);
    with_pairs CONSTANT boolean := coalesce(_check_at_least('max_length', max_length, 1), 2) > 1;
    wanted CONSTANT text[] := _within(within, level);
    opening CONSTANT timestamptz := _moment_of(since, _time_zone());
    ending CONSTANT timestamptz := _moment_of(until, _time_zone());
    grouped int[];
    whole baseline;
    part baseline;
    one record;
BEGIN
    PERFORM _require_option('group', 'group_differences'), _check_segment('group_differences', NULL, opening, ending);
    grouped := ARRAY(SELECT tid FROM _baskets_in(NULL, opening, ending) WHERE group_name IS NOT NULL ORDER BY tid);
    -- If those are all the baskets, their figures are stored.
    whole := _baseline(m, CASE WHEN cardinality(grouped) < (SELECT baskets FROM settings) THEN grouped END, many => true);
    FOR one IN
        SELECT group_name AS name, array_agg(tid ORDER BY tid) AS tids, count(*) OVER ()::int AS parts
        FROM _baskets_in(NULL, opening, ending) WHERE group_name IS NOT NULL
        GROUP BY group_name ORDER BY count(*) DESC, group_name COLLATE "C"
    LOOP
        CONTINUE WHEN cardinality(one.tids) < _fewest_baskets() OR (one.name = ANY (groups)) IS NOT TRUE AND groups IS NOT NULL;
        part := _baseline(m, one.tids);
        RETURN QUERY SELECT one.name, * FROM _items_apart(part, whole, one.parts, most, wanted);
        RETURN QUERY SELECT one.name, * FROM _pairs_apart(part, whole, one.parts, most, wanted, _threshold(NULL, min_count, 1))
        WHERE with_pairs;
    END LOOP;
END $$;
COMMENT ON FUNCTION group_differences IS 'The products, and then the pairs, that are clearly more common in a group than in the others.';
CALL _open_to_readers('group_differences');
