-- name: definition
-- As text, since the driver's JSON loader expects UTF-8 and a turn may speak another encoding.
SELECT definition::text FROM source;

-- name: fingerprint
SELECT fingerprint::text FROM source;

-- name: record
UPDATE source SET fingerprint = $1::text::jsonb;

-- name: forget_stamp
UPDATE source SET fingerprint = fingerprint || '{"stamp": ""}';

-- name: stamp
_catalog_stamp(
    {source}, {relations}::oid[] || ARRAY[to_regclass('change'), to_regclass('missed')]::oid[],
    {functions}::oid[], {types}::oid[]
);

-- name: key_columns
-- The columns $2 of the relation $1, each with its type under any domains.
WITH RECURSIVE typed AS (
    SELECT position, attname, attcollation, atttypid AS declared, atttypid AS type
    FROM unnest($2::text[]) WITH ORDINALITY AS wanted (name, position)
        JOIN pg_attribute ON attrelid = to_regclass($1) AND attname = name::name
    UNION ALL
    SELECT position, attname, attcollation, declared, typbasetype
    FROM typed JOIN pg_type ON oid = type AND typtype = 'd'
)
SELECT
    attname::text AS name,
    t.oid AS type_oid,
    ARRAY[n.nspname::text, typname::text] AS type,
    (SELECT ARRAY[nspname::text, collname::text] FROM pg_namespace WHERE oid = collnamespace) AS collation,
    coalesce((
        SELECT nspname::text FROM pg_operator
        WHERE oprname = '=' AND oprleft = t.oid AND oprright = t.oid AND oprnamespace = n.oid
    ), 'pg_catalog') AS operator_schema,
    typtype = 'e' AND type <> declared AS enum_in_domain,
    typtype = 'e' OR (
        t.oid = ANY ('{bool,int2,int4,int8,uuid,date,timestamp,timestamptz,text,varchar,bpchar}'::regtype[])
        AND collisdeterministic IS NOT FALSE
    ) AS one_spelling
FROM typed
    JOIN pg_type AS t ON t.oid = type AND typtype <> 'd'
    JOIN pg_namespace AS n ON n.oid = typnamespace
    LEFT JOIN pg_collation AS c ON c.oid = attcollation
ORDER BY position;

-- name: poll
-- All that decides what a turn does. The recorded stamp differs if another worker has surveyed since.
SELECT
    current_setting('incdb.moment')::timestamptz AS moment,
    {known} = (SELECT fingerprint ->> 'stamp' FROM source) AND {known} = {stamp} AS current,
    (SELECT counted FROM ({missed}) AS missed) <> (SELECT (fingerprint -> 'missed')::bigint FROM source) AS missed,
    knowledge_date IS NULL AS first,
    last_tid > 0 AS has_baskets,
    entries,
    logged,
    cause,
    (SELECT count(*) FROM basket WHERE oldest <= {cutoff}) AS aged,
    {cutoff} < {last_cutoff} AS window_moved_back
FROM model, (
    SELECT count(*) AS entries, count(key) AS logged, min(cause) AS cause FROM change WHERE changed_at > '-infinity'
) AS log;

-- name: cause
SELECT min(cause) AS cause FROM change WHERE changed_at > '-infinity';

-- name: size
-- About how many rows the relations $1 have, and those of them in $2. A table may never have been analysed.
SELECT coalesce(sum(lines), 0) AS lines, coalesce(sum(lines) FILTER (WHERE oid = ANY ($2::oid[])), 0) AS rescanned
FROM pg_class, LATERAL (
    SELECT pg_relation_size(oid) / 8192 * CASE WHEN relpages > 0 THEN reltuples / relpages ELSE 100 END
) AS estimate (lines)
WHERE oid = ANY ($1::oid[]) AND relkind = 'r';

-- name: unknown_partitions
-- The partitions with rows that this transaction has read, and that are not among the relations $1.
SELECT FROM pg_locks JOIN pg_class ON oid = relation
WHERE pid = pg_backend_pid() AND relkind = 'r' AND relation <> ALL ($1::oid[])
    AND EXISTS (
        SELECT FROM pg_partition_ancestors(relation) WHERE relid = ANY ($1::oid[]) AND pg_relation_size(relation) > 0
    );

-- name: plan_freely
SET LOCAL enable_seqscan TO DEFAULT;
SET LOCAL enable_bitmapscan TO DEFAULT;
SET LOCAL max_parallel_workers_per_gather TO DEFAULT;

-- name: plan_one_pass
-- A nested loop that trusts a wrong estimate would take quadratic time.
SET LOCAL enable_seqscan TO DEFAULT;
SET LOCAL enable_bitmapscan TO DEFAULT;
SET LOCAL max_parallel_workers_per_gather TO DEFAULT;
SET LOCAL enable_nestloop = off;

-- name: copy
COPY ({query}) TO STDOUT (FORMAT binary);

-- name: consume
-- The snapshot that read the baskets sees just the entries that they cover. Those of a slow transaction stay.
SET LOCAL enable_seqscan = off;
SET LOCAL enable_bitmapscan = off;
DELETE FROM change WHERE changed_at > '-infinity';
SET LOCAL enable_seqscan TO DEFAULT;
SET LOCAL enable_bitmapscan TO DEFAULT;

-- name: try_keys
SELECT count(logged) FROM ({keys}) AS logged;

-- name: log_cause
INSERT INTO change (changed_at, action, cause) VALUES (clock_timestamp(), 'alter', $1);

-- name: partition
-- What it takes to read the new partition $1 through its table $2.
SELECT
    pg_relation_size($1::oid) = 0 AS empty,
    has_table_privilege($2::oid, 'SELECT') AND NOT row_security_active($2::oid) AS readable,
    coalesce(pg_get_partition_constraintdef($1::oid), 'true') AS bounds;

-- name: log_partition
-- The bounds let the planner skip the other partitions.
SET LOCAL enable_seqscan TO DEFAULT;
INSERT INTO change (changed_at, action, key)
SELECT DISTINCT statement_timestamp(), 'insert', ARRAY[{texts}]
FROM {table}
WHERE tableoid = {partition}::oid AND {bounds} AND num_nulls({columns}) = 0;
