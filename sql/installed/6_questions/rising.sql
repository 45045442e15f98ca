-- The items whose share of the baskets has changed most clearly.

-- `z` is the difference of the two shares in standard errors. Among thousands of items, some pass 2 by chance alone,
-- and with fewer than five baskets it means little.
CREATE FUNCTION rising(
    since date DEFAULT NULL, until date DEFAULT NULL, groups text[] DEFAULT NULL, level text DEFAULT NULL,
    top int DEFAULT NULL, falling boolean DEFAULT false
) RETURNS TABLE (
    item text, count_before int, count_after int, support_before float8, support_after float8, ratio float8, z float8
)
LANGUAGE plpgsql STABLE PARALLEL SAFE SECURITY DEFINER
SET search_path FROM CURRENT SET jit = off SET plan_cache_mode = force_custom_plan SET work_mem = '64MB' AS $$
#variable_conflict use_column
DECLARE
    m levels := _level_of(level);
    zone text := _check_periods('day', groups);
    last_day date := (SELECT s.last_day FROM sales_period AS s);
    opening timestamptz;
    middle timestamptz;
    ending timestamptz;
    before float8;
    after float8;
BEGIN
    PERFORM _check_at_least('top', top, 0), _check_segment('rising', groups, since, until);
    IF last_day IS NULL THEN
        RETURN;
    END IF;
    until := least(until, last_day + 1);
    since := coalesce(since, until - 28);
    opening := _moment_of(since - (until - since), zone);
    middle := _moment_of(since, zone);
    ending := _moment_of(until, zone);
    before := (SELECT nullif(count(*), 0) FROM _baskets_in(groups, opening, middle));
    after := (SELECT nullif(count(*), 0) FROM _baskets_in(groups, middle, ending));

    RETURN QUERY
    SELECT code, earlier, later, earlier / before, later / after,
        coalesce(later * before / nullif(earlier * after, 0), 'Infinity'), z
    FROM (
        SELECT id, count(*) FILTER (WHERE sold_at < middle)::int AS earlier, count(*) FILTER (WHERE sold_at >= middle)::int AS later
        FROM (
            SELECT sold_at, unnest(c.items) AS id
            FROM _baskets_in(groups, opening, ending) JOIN contents AS c USING (tid) WHERE c.level = m.level
        ) AS line
        GROUP BY id
    ) AS counted
        JOIN item ON item.level = m.level AND item.id = counted.id,
        LATERAL (SELECT (earlier + later) / (before + after)) AS pooled (share),
        LATERAL (SELECT (later / after - earlier / before) / nullif(sqrt(share * (1 - share) * (1 / before + 1 / after)), 0)) AS test (z)
    WHERE CASE WHEN falling THEN z <= -3 AND earlier >= 5 ELSE z >= 3 AND later >= 5 END
    ORDER BY abs(z) DESC, code COLLATE "C"
    LIMIT top;
END $$;
COMMENT ON FUNCTION rising IS 'The items whose share of the baskets rose, or fell, against the same number of days before.';
CALL _open_to_readers('rising');
