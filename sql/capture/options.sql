-- name: use_own_path
SET LOCAL search_path TO DEFAULT;

-- name: use_model_path
SET LOCAL search_path = {schema}, pg_temp;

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

-- name: time_zone
SELECT current_setting('TimeZone') AS time_zone;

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

-- name: publications
-- Those that take in tables of the schema $1.
SELECT DISTINCT pubname::text AS name FROM pg_publication_tables WHERE schemaname = $1 ORDER BY 1;

-- name: copy_columns
SET LOCAL lock_timeout = '40ms';
CREATE TABLE {copy} (LIKE {source});

-- name: add_filter
-- The line break ends a comment in the user's text.
ALTER TABLE {copy} ADD CONSTRAINT filter CHECK ({text}
);

-- name: read_filter
SELECT conrelid AS relation, conbin::text AS tree, pg_get_expr(conbin, conrelid) AS resolved
FROM pg_constraint WHERE conrelid = $1::regclass AND conname = 'filter';

-- name: is_invalid_index
-- An interrupted build leaves one.
SELECT FROM pg_catalog.pg_index WHERE indexrelid = pg_catalog.to_regclass($1) AND NOT indisvalid;

-- name: drop_unfinished_index
DROP INDEX CONCURRENTLY {index};

-- name: index_concurrently
CREATE INDEX CONCURRENTLY IF NOT EXISTS {name} ON {table} {shape};

-- name: index_parent
-- Without ONLY it would adopt the shop's own indexes, and drop them when it goes.
CREATE INDEX IF NOT EXISTS {name} ON ONLY {table} {shape};

-- name: tie_index
ALTER INDEX {parent} ATTACH PARTITION {index};
