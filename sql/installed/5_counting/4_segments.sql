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

-- Checks what a trend is asked for, and gives the model's time zone.
CREATE FUNCTION _check_periods(every text, groups text[]) RETURNS text
LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path FROM CURRENT AS $$
BEGIN
    PERFORM _require_option('time', 'A trend'), _check_segment('A trend', groups, NULL, NULL);
    IF every IS NULL OR every NOT IN ('day', 'week', 'month') THEN
        RAISE invalid_parameter_value USING MESSAGE = format('every is day, week or month, not %L.', every);
    END IF;
    RETURN _time_zone();
END $$;

-- The sorted TIDs of the baskets that have these keys and are of these groups and days, or NULL if none of that is asked.
-- A plain reader gets no segment so small that its figures would be those of a few baskets or customers.
CREATE FUNCTION _segment(question text, keys text[], groups text[], since date, until date) RETURNS int[]
LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path FROM CURRENT SET plan_cache_mode = force_custom_plan AS $$
DECLARE
    tids int[];
    is_small boolean;
    opening timestamptz;
    ending timestamptz;
BEGIN
    IF keys IS NOT NULL THEN
        PERFORM _require_baskets('A segment by its keys');
        tids := _tids_of(keys);
    END IF;
    IF num_nonnulls(groups, since, until) > 0 THEN
        opening := _moment_of(since, _time_zone());
        ending := _moment_of(until, _time_zone());
        PERFORM _check_segment(question, groups, opening, ending);
        SELECT coalesce(array_agg(tid ORDER BY tid), '{}'),
            count(*) < 20 OR count(DISTINCT customer COLLATE "C") < 5 AND 10 * count(customer) >= count(*)
        INTO tids, is_small FROM _baskets_in(groups, opening, ending) WHERE tids IS NULL OR tid = ANY (tids);
        IF is_small AND _least_count() > 1 THEN
            RAISE insufficient_privilege USING MESSAGE =
                'The segment has fewer than 20 baskets or five customers. Choose a wider one, or have'
                ' `incdb grant ROLE --baskets` run.';
        END IF;
    END IF;
    RETURN tids;
END $$;
