-- Changes whenever DDL touches the source or anything under it, or a new ICU changes a collation of the user's.
-- Every refresh asks, so it is PL/pgSQL, which keeps its plan from call to call.
CREATE FUNCTION _catalog_stamp(relations oid[], functions oid[], types oid[])
RETURNS text LANGUAGE plpgsql STABLE
SET search_path = pg_catalog, pg_temp
SET quote_all_identifiers = off
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET jit = off
AS $$
BEGIN
    RETURN (
        SELECT concat(sum(hashtextextended(entry, 0)))
        FROM (
            SELECT concat('c', oid, oid::regclass, xmin, ' ', relfilenode) FROM pg_class WHERE oid = ANY (relations)
            UNION ALL
            SELECT concat('a', attrelid, ' ', attnum, ' ', xmin, ' ', collation_version)
            FROM pg_attribute, pg_collation_actual_version(CASE WHEN attcollation >= 16384 THEN attcollation END)
                AS collation_version
            WHERE attrelid = ANY (relations) AND attnum > 0
            UNION ALL
            SELECT concat('g', oid, ' ', xmin) FROM pg_trigger WHERE tgrelid = ANY (relations)
            UNION ALL
            SELECT concat('h', inhrelid, ' ', xmin) FROM pg_inherits WHERE inhparent = ANY (relations)
            UNION ALL
            SELECT concat('r', oid, ' ', xmin) FROM pg_rewrite WHERE ev_class = ANY (relations)
            UNION ALL
            SELECT concat('i', indexrelid, indisvalid, xmin) FROM pg_index WHERE indrelid = ANY (relations)
            UNION ALL
            SELECT concat('p', oid, oid::regproc, xmin) FROM pg_proc WHERE oid = ANY (functions)
            UNION ALL
            SELECT concat('t', oid, oid::regtype, xmin) FROM pg_type WHERE oid = ANY (types)
            UNION ALL
            SELECT concat('e', oid, ' ', xmin) FROM pg_enum WHERE enumtypid = ANY (types)
        ) AS catalog (entry)
    );
END
$$;

-- That stamp, of the objects that a fingerprint lists and of the model's log.
CREATE FUNCTION _current_stamp(fingerprint jsonb) RETURNS text
LANGUAGE plpgsql STABLE SET search_path FROM CURRENT AS $$
BEGIN
    RETURN (
        SELECT _catalog_stamp(relations || ARRAY[to_regclass('change'), to_regclass('missed')]::oid[], functions, types)
        FROM jsonb_to_record(fingerprint) AS listed (relations oid[], functions oid[], types oid[])
    );
END $$;
