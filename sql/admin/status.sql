-- name: rights
SELECT has_table_privilege('status', 'SELECT') AS see_counts, has_table_privilege('source', 'SELECT') AS see_source;

-- name: read
-- Of the model $1.
SELECT status.*,
    (
        SELECT sum(pg_total_relation_size(oid))::bigint FROM pg_class
        WHERE relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = $1) AND relkind IN ('r', 'm')
    ) AS disk_bytes
FROM status;

-- name: newest_sale
-- If that is before the window. The time is printed here, where the model's time zone is set.
SELECT max(line.{time}::timestamptz)::timestamptz(0)::text AS newest FROM {lines}
HAVING max(line.{time}::timestamptz) <= statement_timestamp() - {window}::interval;
