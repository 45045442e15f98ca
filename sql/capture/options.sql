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

-- name: copy_columns
CREATE TABLE {copy} (LIKE {source});

-- name: read_filter
SELECT conrelid AS relation, conbin::text AS tree, pg_get_expr(conbin, conrelid) AS resolved
FROM pg_constraint WHERE conrelid = $1::regclass AND conname = 'filter';

-- name: define
WITH changed AS (UPDATE source SET definition = $1::text::jsonb RETURNING 1)
INSERT INTO source (definition) SELECT $1::text::jsonb WHERE NOT EXISTS (SELECT FROM changed);
