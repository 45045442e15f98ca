-- name: try_lock
-- A transaction's lock, so that it works behind a pooler.
SELECT pg_try_advisory_xact_lock(hashtextextended('incdb load', 0)) AS taken;

-- name: schema
-- The schema for table $2: $1 if given, else one on the search path that has the table, else the first.
-- A model's schema holds only what can be rebuilt, so it is never one.
SELECT nspname AS name
FROM pg_namespace AS n
WHERE nspname = ANY (CASE WHEN $1::text IS NULL THEN current_schemas(false) ELSE ARRAY[$1::name] END)
  AND nspname <> $3::text
  AND NOT EXISTS (SELECT FROM pg_class WHERE relnamespace = n.oid AND relname = 'incdb_version')
ORDER BY
    NOT EXISTS (SELECT FROM pg_class WHERE relnamespace = n.oid AND relname = $2::text),
    array_position(current_schemas(false), nspname)
LIMIT 1;

-- name: describe
-- A relation's comment and its columns' types, and the models that have triggers on it or take their names from it.
SELECT
    coalesce(obj_description(c.oid, 'pg_class'), '') AS comment,
    (
        SELECT json_object_agg(attname, typname ORDER BY attnum)
        FROM pg_attribute JOIN pg_type ON pg_type.oid = atttypid
        WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped
    ) AS columns,
    ARRAY(
        SELECT DISTINCT nspname::text
        FROM pg_class AS version
        JOIN pg_namespace AS n ON n.oid = version.relnamespace
        JOIN pg_proc AS p ON p.pronamespace = n.oid
        WHERE version.relname = 'incdb_version'
          AND (p.oid IN (SELECT tgfoid FROM pg_trigger WHERE tgrelid = c.oid) OR p.proname = 'names' AND strpos(prosrc, $1) > 0)
    ) AS models
FROM pg_class AS c
WHERE c.oid = to_regclass($1::text);

-- name: create_record
DROP TABLE IF EXISTS {table};
CREATE TABLE {table} (
    load_id integer PRIMARY KEY,
    file text NOT NULL,
    loaded_at timestamptz NOT NULL DEFAULT now(),
    lines bigint NOT NULL,
    digest bytea NOT NULL,
    repeats text,
    options jsonb NOT NULL
);

-- name: index
-- A small sample does until autovacuum takes its own.
CREATE INDEX ON {table} ({key});
SET LOCAL default_statistics_target = 10;
ANALYZE {table} ({key});

-- name: some_values
SELECT ARRAY(SELECT {column} FROM {table} WHERE {column} IS NOT NULL LIMIT 1000);

-- name: all_values
SELECT ARRAY(SELECT DISTINCT {column}::text FROM {table} WHERE {column} IS NOT NULL);

-- name: often_positive
-- In a ledger of stock, it is the sales that are negative.
SELECT coalesce(avg((quantity > 0)::int) > 0.25, true) FROM (SELECT {column} FROM {table} LIMIT 1000) AS line (quantity);

-- name: indexed
-- Whether table $1 has an index on just the columns $2.
SELECT FROM pg_index
WHERE indrelid = $1::text::regclass
  AND ARRAY(SELECT attname::text FROM pg_attribute WHERE attrelid = indexrelid ORDER BY attnum) = $2::text[];

-- name: forget_categories
-- A model that is built anew reads them again, if it still has any.
DELETE FROM category;
DELETE FROM category_vote;

-- name: lone_returns
-- The lines, from load $1 on, whose baskets hold nothing but returns.
WITH line AS NOT MATERIALIZED (SELECT * FROM {table} WHERE {filter})
SELECT count(*) FROM line AS returned
WHERE load_id >= $1 AND {quantity} < 0 AND ({key}) IS NOT NULL
  AND NOT EXISTS (SELECT FROM line WHERE ({key}) = ({its_key}) AND coalesce({quantity}, 1) > 0);

-- name: unvalued
-- The lines, from load $1 on, that have no amount. The CASE keeps the expression from lines that it may fail on.
SELECT count(*) FROM {table}
WHERE load_id >= $1 AND CASE WHEN ({filter}) AND num_nulls({columns}) > 0 THEN ({value}) IS NULL END;

-- name: gather_names
INSERT INTO {table} ({item}, {name})
SELECT DISTINCT ON (code) code, name
FROM (SELECT {item}, {name}, count(*) FROM {sales} WHERE {name} IS NOT NULL GROUP BY 1, 2) AS named (code, name, uses)
WHERE code IS NOT NULL
ORDER BY code, uses DESC, name::text COLLATE "C";

-- name: loads
-- The files loaded so far. If the user has emptied the table, there are none.
DELETE FROM {table} WHERE lines > 0 AND NOT EXISTS (SELECT FROM {sales});
SELECT load_id, file, loaded_at, lines, digest, repeats, options FROM {table} ORDER BY load_id;

-- name: save
INSERT INTO {table} (load_id, file, loaded_at, lines, digest, repeats, options) VALUES ($1, $2, $3, $4, $5, $6, $7)
ON CONFLICT (load_id) DO UPDATE SET options = excluded.options;

-- name: opening
-- The first $2 baskets of load $1, whose file had no keys.
SELECT NULL AS key, array_agg(item) AS items FROM {table} WHERE load_id = $1 GROUP BY basket ORDER BY basket LIMIT $2;

-- name: delete_lines
WITH line AS (DELETE FROM {table} WHERE load_id = $1 RETURNING {key})
SELECT count(DISTINCT ({key})) AS baskets FROM line;

-- name: by_index
-- Keys come in many batches, and a scan of the table for each would take quadratic time.
SET LOCAL enable_seqscan = off;
SET LOCAL enable_hashjoin = off;
SET LOCAL enable_mergejoin = off;

-- name: find_keys
-- One of these basket keys that the table has already.
SELECT concat_ws(', ', {key}) AS basket, load_id
FROM {table}
WHERE ({key}) IN (SELECT * FROM unnest({arrays}))
LIMIT 1;

-- name: delete_keys
WITH line AS (DELETE FROM {table} WHERE ({key}) IN (SELECT * FROM unnest({arrays})) RETURNING {key})
SELECT count(DISTINCT ({key})) AS baskets FROM line;

-- name: publications
-- A subscriber lacks a new table, and would halt at its first row.
SELECT pubname FROM pg_publication_tables WHERE schemaname = $1::text AND tablename = $2::text;
