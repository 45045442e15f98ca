-- Finding baskets by the text of their keys.

-- The fields of `row(a, b)::text`.
CREATE FUNCTION _row_fields(key text) RETURNS text[]
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN ARRAY(
    SELECT coalesce(regexp_replace(field[1], E'(["\\\\])\\1', E'\\1', 'g'), field[2])
    FROM regexp_matches(key, '"((?:[^"]|"")*)"|([^(),"]+)', 'g') AS field
);

-- The type and collation of each column of the source's key, or NULL if the column is gone.
-- A domain stands for its base type, so that its constraints are not run.
CREATE VIEW key_columns AS
SELECT place, base.type, c.oid AS collation_id, collisdeterministic IS NOT false AS deterministic
FROM (SELECT definition FROM source LIMIT 1) AS source
    CROSS JOIN jsonb_array_elements_text(definition -> 'basket') WITH ORDINALITY AS key (name, place)
    LEFT JOIN pg_namespace AS n ON nspname = definition #>> '{source,0}'
    LEFT JOIN pg_class AS t ON relnamespace = n.oid AND relname = definition #>> '{source,1}'
    LEFT JOIN pg_attribute ON attrelid = t.oid AND attname = name
    LEFT JOIN pg_collation AS c ON c.oid = attcollation
    LEFT JOIN LATERAL (
        WITH RECURSIVE chain (type, depth) AS (
            SELECT atttypid, 0
            UNION ALL
            SELECT typbasetype, depth + 1 FROM chain JOIN pg_type ON oid = type WHERE typtype = 'd'
        )
        SELECT type FROM chain ORDER BY depth DESC LIMIT 1
    ) AS base ON true;

-- The SQL that compares or orders keys as the source does, given their columns as `part text[]`; NULL if a column is
-- gone. Wrapping a value in an array picks its type's own operators, whatever the search path.
CREATE FUNCTION _typed_key() RETURNS text
LANGUAGE sql STABLE PARALLEL SAFE
RETURN (
    SELECT string_agg(
        format('ARRAY[part[%s]::%s%s]', place, format_type(type, -1), ' COLLATE ' || collation_id::regcollation), ', '
        ORDER BY place
    )
    FROM key_columns HAVING every(type IS NOT NULL)
);

-- The sorted TIDs of the baskets with these keys.
CREATE FUNCTION _tids_of(keys text[]) RETURNS int[]
LANGUAGE plpgsql STABLE
SET search_path FROM CURRENT SET jit = off SET work_mem = '32MB' SET plan_cache_mode = force_custom_plan AS $$
DECLARE
    typed text;
    given text;
    readable text[] := '{}';
    key text;
    tids int[];
BEGIN
    -- Some keys have several spellings: 1.0 and 1.00, or one moment in two time zones.
    SELECT _typed_key(), format(
        'SELECT %s AS part FROM unnest($1) AS key OFFSET 0', CASE count(*) WHEN 1 THEN 'ARRAY[key]'
            ELSE '_row_fields(key)' END
    ) INTO typed, given
    FROM key_columns
    HAVING bool_or(type <> ALL ('{int2,int4,int8,uuid,text,varchar}'::regtype[]::oid[]) OR NOT deterministic);
    IF typed IS NULL THEN
        RETURN ARRAY(SELECT tid FROM basket WHERE basket = ANY (keys) AND cardinality(items) > 0 ORDER BY tid);
    END IF;

    given := format('SELECT %s FROM (%s) AS given', typed, given);
    BEGIN
        EXECUTE given USING keys;
    EXCEPTION WHEN data_exception THEN
        -- A key that the type cannot even hold is unknown like any other.
        FOREACH key IN ARRAY keys LOOP
            BEGIN
                EXECUTE given USING ARRAY[key];
                readable := readable || key;
            EXCEPTION WHEN data_exception THEN
            END;
        END LOOP;
        keys := readable;
    END;
    EXECUTE format($query$
        SELECT ARRAY(
            SELECT tid
            FROM (SELECT tid, coalesce(key_parts, ARRAY[basket]) AS part FROM basket WHERE cardinality(items) > 0) AS b
            WHERE (%s) IN (%s) ORDER BY tid
        )
    $query$, typed, given) INTO tids USING keys;
    RETURN tids;
END $$;
