-- name: objects
-- What is in the schema $1, and what depends on that from outside. The model's own are the tables $2, the
-- views, functions and types $3, its trigger functions, and the views that `incdb view create` saved.
WITH inside AS (
    SELECT classid, objid, coalesce(
        CASE
            WHEN obj_description(c.oid, 'pg_class') LIKE 'A saved view%' THEN true
            WHEN relkind = 'r' THEN relname = ANY ($2::name[])
            ELSE relname = ANY ($3::name[])
        END,
        proname = ANY ($3::name[]) OR proname ~ '^log_[0-9a-f]{12}$',
        typname = ANY ($3::name[]),
        false
    ) AS own, coalesce(c.reltype, t.oid) AS type
    FROM pg_depend
        LEFT JOIN pg_class AS c ON classid = 'pg_class'::regclass AND c.oid = objid
        LEFT JOIN pg_proc AS p ON classid = 'pg_proc'::regclass AND p.oid = objid
        LEFT JOIN pg_type AS t ON classid = 'pg_type'::regclass AND t.oid = objid
    WHERE refclassid = 'pg_namespace'::regclass AND deptype = 'n'
        AND refobjid = (SELECT oid FROM pg_namespace WHERE nspname = $1)
), referenced AS (
    SELECT classid, objid FROM inside
    UNION ALL
    SELECT 'pg_type'::regclass, unnest(ARRAY[oid, typarray]) FROM inside JOIN pg_type ON oid = type
), dependent AS (
    -- A view depends through its rule, and a table through its defaults and constraints.
    SELECT
        CASE WHEN whole.oid IS NULL THEN d.classid ELSE 'pg_class'::regclass END AS classid,
        coalesce(whole.oid, d.objid) AS objid
    FROM referenced
        JOIN pg_depend AS d ON (refclassid, refobjid) = (referenced.classid, referenced.objid) AND deptype = 'n'
        LEFT JOIN LATERAL (
            SELECT ev_class FROM pg_rewrite WHERE d.classid = 'pg_rewrite'::regclass AND oid = d.objid
            UNION ALL
            SELECT adrelid FROM pg_attrdef WHERE d.classid = 'pg_attrdef'::regclass AND oid = d.objid
            UNION ALL
            SELECT conrelid FROM pg_constraint
            WHERE d.classid = 'pg_constraint'::regclass AND oid = d.objid AND conrelid <> 0
        ) AS whole (oid) ON true
    WHERE d.classid <> 'pg_trigger'::regclass
)
SELECT found.type AS kind, identity, own
FROM (
    SELECT classid, objid, bool_or(own) AS own
    FROM (SELECT classid, objid, own FROM inside UNION ALL SELECT classid, objid, false FROM dependent) AS either
    GROUP BY classid, objid
) AS object, pg_identify_object(classid, objid, 0) AS found
ORDER BY objid DESC;

-- name: drop
-- An earlier one may have taken it along. Nothing else depends on it: `objects` has shown that.
DROP {kind} IF EXISTS {name} CASCADE;

-- name: unused_indexes
-- Those that `attach` made, on tables that no model watches any more.
SELECT nspname::text AS schema, i.relname::text AS name, t.relname::text AS table
FROM pg_index
    JOIN pg_class AS i ON i.oid = indexrelid
    JOIN pg_class AS t ON t.oid = indrelid
    JOIN pg_namespace AS n ON n.oid = t.relnamespace
WHERE i.relname ~ '^incdb_key_[0-9a-f]{12}$' AND NOT i.relispartition AND pg_has_role(t.relowner, 'USAGE')
    AND NOT EXISTS (SELECT FROM pg_trigger WHERE tgrelid = t.oid AND tgname ~ '^incdb_.*_[0-9a-f]{12}$');

-- name: drop_index
DROP INDEX IF EXISTS {index};
