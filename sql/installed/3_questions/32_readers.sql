-- What a reader without the --baskets grant may see: nothing that only one basket holds together.

-- The fewest baskets that a row of an answer may rest on. Every question gets its lowest threshold from here.
--
-- Inside a SECURITY DEFINER function, `current_user` is the model's owner, so this judges the session's role. The
-- setting `incdb.plain_reader` is for an answer that is saved for others to read. It can only hide more.
CREATE FUNCTION _least_count() RETURNS int
LANGUAGE sql STABLE PARALLEL SAFE
RETURN CASE
    WHEN current_setting('incdb.plain_reader', true) = 'on' THEN 2
    WHEN has_table_privilege(
        coalesce(nullif(current_setting('role'), 'none')::name, session_user), 'baskets'::regclass, 'SELECT'
    ) THEN 1
    ELSE 2
END;

-- The count of an itemset of this length, or NULL where it would tell one basket from none.
CREATE FUNCTION _shown_count(count bigint, length int) RETURNS int
LANGUAGE sql STABLE PARALLEL SAFE
RETURN CASE WHEN count > 1 OR length < 2 OR _least_count() = 1 THEN count::int END;

CREATE FUNCTION _require_baskets(question text) RETURNS void
LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path FROM CURRENT AS $$
BEGIN
    IF _least_count() > 1 THEN
        RAISE insufficient_privilege USING MESSAGE = format(
            '%s shows single baskets, so it needs `incdb grant ROLE --baskets`.', question
        );
    END IF;
END $$;

-- The least count that passes both thresholds among so many baskets, or NULL if neither is given.
CREATE FUNCTION _threshold(min_support float8, min_count bigint, baskets int) RETURNS int
LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path FROM CURRENT AS $$
DECLARE
    needed bigint;
BEGIN
    min_count := _check_at_least('min_count', min_count, 0);
    min_support := _check_fraction('min_support', min_support, ' For a number of baskets, use min_count (--min-count).');
    IF min_support IS NULL AND min_count IS NULL THEN
        RETURN NULL;
    END IF;
    -- The product only comes close: 0.55 * 100 is above 55. Dividing, as the support column does, decides.
    needed := floor(min_support * baskets);
    needed := needed + (needed::float8 / nullif(baskets, 0) < min_support)::int;
    RETURN least(greatest(needed, min_count, _least_count()), 2147483647);
END $$;
