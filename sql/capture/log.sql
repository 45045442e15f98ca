-- name: poll
-- All that decides what a refresh reads. The recorded stamp differs if another worker has inspected the source since.
SELECT
    current_setting('incdb.moment')::timestamptz AS moment,
    (SELECT {known} = fingerprint ->> 'stamp' AND {known} = _current_stamp(fingerprint) FROM source) AS current,
    (SELECT {missed} FROM missed) <> (SELECT (fingerprint -> 'missed')::bigint FROM source) AS missed,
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

-- name: consume
-- The snapshot that read the baskets sees just the entries that they cover. Those of a slow transaction stay.
SET LOCAL enable_seqscan = off;
SET LOCAL enable_bitmapscan = off;
DELETE FROM change WHERE changed_at > '-infinity';
SET LOCAL enable_seqscan TO DEFAULT;
SET LOCAL enable_bitmapscan TO DEFAULT;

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
