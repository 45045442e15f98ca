-- name: read
-- Of the model $1.
SELECT status.*,
    (
        SELECT sum(pg_total_relation_size(oid))::bigint FROM pg_class
        WHERE relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = $1) AND relkind IN ('r', 'm')
    ) AS disk_bytes,
    has_table_privilege('source', 'SELECT') AS may_see_source,
    coalesce(clock_timestamp() - knowledge_date, '0') AS since_refresh
FROM status;

-- name: newest_sale
-- If that is before the window. The time is printed here, where the model's time zone is set.
SELECT max(line.{time}::timestamptz)::timestamptz(0)::text AS newest FROM {lines}
HAVING max(line.{time}::timestamptz) <= statement_timestamp() - {window}::interval;
