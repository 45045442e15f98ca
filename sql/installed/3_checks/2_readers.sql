-- What a reader without the --baskets grant may see: nothing that only one basket holds together.

CREATE VIEW baskets AS
SELECT tid, basket, ARRAY(SELECT code FROM item WHERE id = ANY (items) AND level = 0 ORDER BY code COLLATE "C") AS items
FROM basket WHERE cardinality(items) > 0;
COMMENT ON VIEW baskets IS 'Every basket that counts, with its TID.';

-- Before the releases of November 2024, a parallel worker did not know of SET ROLE, and would take a plain reader for
-- the role that logged in.
CREATE FUNCTION _check_server(version int) RETURNS boolean
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    major CONSTANT int := version / 10000;
    needed CONSTANT int := CASE major WHEN 14 THEN 14 WHEN 15 THEN 9 WHEN 16 THEN 5 WHEN 17 THEN 1 END;
BEGIN
    IF version % 10000 < needed THEN
        RAISE object_not_in_prerequisite_state USING MESSAGE = format(
            'On PostgreSQL %s.%s, parallel workers ignore SET ROLE, so a reader could see single baskets.'
            ' Update the server to %1$s.%3$s or later.', major, version % 10000, needed
        );
    END IF;
    RETURN true;
END $$;

-- This refuses `attach` and `upgrade`. A model that is restored on such a server refuses in `_least_count`.
SELECT _check_server(current_setting('server_version_num')::int);

-- The session's role. Inside a SECURITY DEFINER function, `current_user` is the model's owner.
CREATE FUNCTION _asking_role() RETURNS name
LANGUAGE sql STABLE PARALLEL SAFE
RETURN coalesce(nullif(current_setting('role'), 'none')::name, session_user);

-- The fewest baskets that a row of an answer may rest on. Every question gets its lowest threshold from here.
--
-- The setting `incdb.plain_reader` is for an answer that is saved for others to read. It can only hide more.
CREATE FUNCTION _least_count() RETURNS int
LANGUAGE sql STABLE PARALLEL SAFE
RETURN CASE
    WHEN current_setting('incdb.plain_reader', true) = 'on' THEN 2
    WHEN _check_server(current_setting('server_version_num')::int)
        AND has_table_privilege(_asking_role(), 'baskets'::regclass, 'SELECT') THEN 1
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
