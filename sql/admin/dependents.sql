-- name: on
-- What uses the objects with the catalogs $1 and the OIDs $2, or their row types. Triggers are left to the caller.
WITH used AS (
    SELECT * FROM unnest($1::oid[], $2::oid[]) AS used (used_catalog, used_oid)
), referenced AS (
    SELECT used.*, used_catalog AS refclassid, used_oid AS refobjid FROM used
    UNION ALL
    SELECT used.*, 'pg_type'::regclass, unnest(ARRAY[t.oid, typarray])
    FROM used
        LEFT JOIN pg_class AS c ON used_catalog = 'pg_class'::regclass AND c.oid = used_oid
        JOIN pg_type AS t ON t.oid = CASE WHEN used_catalog = 'pg_type'::regclass THEN used_oid ELSE reltype END
), dependent AS (
    -- A view depends through its rule, a table through its defaults, constraints and policies, and a composite
    -- type through its relation.
    SELECT DISTINCT
        coalesce(whole.catalog, classid) AS catalog, coalesce(whole.oid, objid) AS oid, used_catalog, used_oid
    FROM referenced
        JOIN pg_depend USING (refclassid, refobjid)
        LEFT JOIN LATERAL (
            SELECT 'pg_class'::regclass::oid, ev_class FROM pg_rewrite
            WHERE classid = 'pg_rewrite'::regclass AND oid = objid
            UNION ALL
            SELECT 'pg_class'::regclass, adrelid FROM pg_attrdef WHERE classid = 'pg_attrdef'::regclass AND oid = objid
            UNION ALL
            SELECT 'pg_class'::regclass, conrelid FROM pg_constraint
            WHERE classid = 'pg_constraint'::regclass AND oid = objid AND conrelid <> 0
            UNION ALL
            SELECT 'pg_class'::regclass, polrelid FROM pg_policy WHERE classid = 'pg_policy'::regclass AND oid = objid
            UNION ALL
            SELECT 'pg_type'::regclass, reltype FROM pg_class
            WHERE classid = 'pg_class'::regclass AND oid = objid AND relkind = 'c'
        ) AS whole (catalog, oid) ON true
    WHERE deptype = 'n' AND classid <> 'pg_trigger'::regclass
)
SELECT catalog, oid, type AS kind, identity, used_catalog, used_oid
FROM dependent, pg_identify_object(catalog, oid, 0)
WHERE (catalog, oid) <> (used_catalog, used_oid)
ORDER BY oid;

-- name: view
-- Of the view $1. Replacing a view resets its options, so they are given again.
SELECT
    format('CREATE OR REPLACE VIEW %s AS SELECT %s', oid::regclass, (
        SELECT string_agg(format(
            'NULL::%s%s AS %I',
            format_type(atttypid, atttypmod), ' COLLATE ' || nullif(attcollation, 0)::regcollation, attname
        ), ', ' ORDER BY attnum)
        FROM pg_attribute WHERE attrelid = $1::oid AND attnum > 0
    )) AS empty,
    format(
        'CREATE OR REPLACE VIEW %s %s AS %s',
        oid::regclass, 'WITH (' || array_to_string(reloptions, ', ') || ')', pg_get_viewdef(oid)
    ) AS restore
FROM pg_class
WHERE oid = $1::oid;

-- name: materialized_view
-- Of the materialized view $1.
SELECT
    concat_ws('; ',
        format(
            'CREATE MATERIALIZED VIEW %s %s %s AS %s WITH NO DATA', identity,
            'WITH (' || array_to_string(reloptions, ', ') || ')',
            (SELECT format('TABLESPACE %I', spcname) FROM pg_tablespace WHERE oid = reltablespace),
            rtrim(pg_get_viewdef(c.oid), ';')
        ),
        format('ALTER MATERIALIZED VIEW %s OWNER TO %s', identity, relowner::regrole),
        (
            SELECT string_agg(format(
                '%s; COMMENT ON INDEX %s IS %L', pg_get_indexdef(indexrelid),
                (pg_identify_object('pg_class'::regclass, indexrelid, 0)).identity,
                obj_description(indexrelid, 'pg_class')
            ), '; ')
            FROM pg_index WHERE indrelid = c.oid
        )
    ) AS restore,
    CASE WHEN relispopulated THEN 'REFRESH MATERIALIZED VIEW ' || identity END AS fill,
    pg_get_userbyid(relowner) AS owner
FROM pg_class AS c, pg_identify_object('pg_class'::regclass, c.oid, 0)
WHERE c.oid = $1::oid;

-- name: function
-- Of the function or procedure $1. Were it to replace one that the upgrade has just installed, incdb would run it.
SELECT format(
    '%s; ALTER ROUTINE %s OWNER TO %s',
    regexp_replace(pg_get_functiondef(oid), '^CREATE OR REPLACE', 'CREATE'), identity, proowner::regrole
) AS restore, NULL AS fill
FROM pg_proc, pg_identify_object('pg_proc'::regclass, oid, 0)
WHERE oid = $1::oid;

-- name: lost_parts
-- What would silently go with the object $2 of the catalog $1, and not come back.
SELECT pg_describe_object(classid, objid, objsubid) AS description FROM pg_depend
WHERE (refclassid, refobjid) = ($1::oid, $2::oid) AND deptype = 'a'
    AND NOT (classid = 'pg_class'::regclass AND objid IN (SELECT indexrelid FROM pg_index))
UNION ALL
SELECT 'the security label on ' || pg_describe_object(classoid, objoid, objsubid) FROM pg_seclabel
WHERE (classoid, objoid) = ($1::oid, $2::oid);
