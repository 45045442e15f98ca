-- Finding baskets by the text of their keys.

-- The fields of `row(a, b)::text`.
CREATE OR REPLACE FUNCTION row_fields(key text) RETURNS text[]
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN ARRAY(
    SELECT coalesce(regexp_replace(field[1], E'(["\\\\])\\1', E'\\1', 'g'), field[2])
    FROM regexp_matches(key, '"((?:[^"]|"")*)"|([^(),"]+)', 'g') AS field
);

-- A key can have several spellings: 1.0 and 1.00, or one moment in two time zones. Such keys are compared in the
-- source's type and collation. Wrapping a value in an array picks its type's own equality, whatever the search path.
CREATE OR REPLACE FUNCTION tids_of(keys text[]) RETURNS int[]
LANGUAGE plpgsql STABLE PARALLEL SAFE
SET search_path FROM CURRENT SET jit = off SET work_mem = '64MB' SET enable_nestloop = off
SET plan_cache_mode = force_custom_plan AS $$
DECLARE
    typed text;
    several boolean;
    tids int[];
BEGIN
    SELECT count(*) > 1, string_agg(
        format('ARRAY[part[%s]::%s%s]', place, format_type(atttypid, -1), ' COLLATE ' || c.oid::regcollation), ', '
    ) INTO several, typed
    FROM source
        CROSS JOIN jsonb_array_elements_text(definition -> 'basket') WITH ORDINALITY AS key (name, place)
        JOIN pg_namespace AS n ON nspname = definition #>> '{source,0}'
        JOIN pg_class AS t ON relnamespace = n.oid AND relname = definition #>> '{source,1}'
        LEFT JOIN pg_attribute ON attrelid = t.oid AND attname = name
        LEFT JOIN pg_collation AS c ON c.oid = attcollation
    -- With a column gone, the model waits to be attached again, and the text is all there is.
    HAVING every(attname IS NOT NULL)
        AND bool_or(atttypid <> ALL ('{int2,int4,int8,uuid,text,varchar}'::regtype[]) OR NOT collisdeterministic);

    IF typed IS NULL THEN
        RETURN ARRAY(SELECT tid FROM baskets WHERE basket = ANY (keys));
    END IF;
    EXECUTE format($query$
        SELECT ARRAY(
            SELECT tid
            FROM (SELECT tid, coalesce(key_parts, ARRAY[basket]) AS part FROM product_basket WHERE cardinality(items) > 0) AS b
            WHERE (%1$s) IN (
                SELECT %1$s FROM (
                    SELECT CASE WHEN $2 THEN row_fields(key) ELSE ARRAY[key] END AS part FROM unnest($1) AS key OFFSET 0
                ) AS given
            )
        )
    $query$, typed) INTO tids USING keys, several;
    RETURN tids;
END $$;
