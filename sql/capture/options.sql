-- name: find_table
SELECT nspname::text AS schema, relname::text AS name
FROM pg_catalog.pg_class AS c JOIN pg_catalog.pg_namespace AS n ON n.oid = relnamespace
WHERE c.oid = pg_catalog.to_regclass($1);

-- name: column_names
-- Of the relation $2 in the schema $1.
SELECT attname::text AS name
FROM pg_attribute JOIN pg_class AS c ON c.oid = attrelid JOIN pg_namespace AS n ON n.oid = relnamespace
WHERE nspname = $1 AND relname = $2 AND attnum > 0 AND NOT attisdropped
ORDER BY attnum;

-- name: window
-- The window $1 with a unit on every number. A window that reaches before the calendar's start is an error.
SELECT
    now() - length < now() AND length > '0' AS positive,
    concat_ws(' ',
        nullif(extract(year FROM length) * 12 + extract(month FROM length), 0) || ' months',
        nullif(extract(day FROM length), 0) || ' days',
        trim_scale(nullif(extract(epoch FROM length - date_trunc('day', length)), 0)) || ' seconds'
    ) AS spelled
FROM CAST($1 AS interval) AS length;

-- name: read_view
-- Of the view $1. Its `tables` are those that it names and that can be locked.
SELECT
    btrim(pg_get_viewdef(ev_class), ' ;') AS resolved,
    ev_action::text AS tree,
    ARRAY(SELECT attname::text FROM pg_attribute WHERE attrelid = ev_class ORDER BY attnum) AS columns,
    ARRAY(
        SELECT DISTINCT ARRAY[nspname::text, relname::text]
        FROM pg_depend JOIN pg_class AS c ON c.oid = refobjid JOIN pg_namespace AS n ON n.oid = relnamespace
        WHERE (classid, objid, refclassid) = ('pg_rewrite'::regclass, rule.oid, 'pg_class'::regclass)
            AND c.oid <> ev_class AND relkind IN ('r', 'p', 'v')
        ORDER BY 1
    ) AS tables
FROM pg_rewrite AS rule WHERE ev_class = $1::regclass;

-- name: names_of
-- The relation $1 and its columns numbered $2.
SELECT nspname::text AS schema, relname::text AS name,
    ARRAY(SELECT attname::text FROM pg_attribute WHERE attrelid = c.oid AND attnum = ANY ($2::int[]) ORDER BY attnum) AS columns
FROM pg_class AS c JOIN pg_namespace AS n ON n.oid = relnamespace WHERE c.oid = $1::oid;

-- name: define
WITH changed AS (UPDATE source SET definition = $1::text::jsonb RETURNING 1)
INSERT INTO source (definition) SELECT $1::text::jsonb WHERE NOT EXISTS (SELECT FROM changed);
