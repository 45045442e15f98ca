-- name: settings
-- With row_security off, hidden rows are an error. The planner is kept on the indexes whatever its statistics
-- say: the log is mostly empty pages, and may never have been analysed. Waiting only briefly for a lock means
-- that a migration which locks the same tables in another order is never the victim of a deadlock.
{}
SET LOCAL row_security = off;
SET LOCAL jit = off;
SET LOCAL enable_seqscan = off;
SET LOCAL enable_bitmapscan = off;
SET LOCAL max_parallel_workers_per_gather = 0;
SET LOCAL lock_timeout = '40ms';

-- name: lock
-- The SELECT takes the snapshot last, so that cannot be older than a TRUNCATE. Its time is the knowledge date.
SAVEPOINT source;
{settings};
SET LOCAL idle_in_transaction_session_timeout = {frozen};
LOCK TABLE {source} IN ACCESS SHARE MODE;
SET LOCAL lock_timeout = 0;
SET LOCAL statement_timeout = {limit};
SELECT set_config('incdb.moment', clock_timestamp()::text, true), pg_advisory_xact_lock({mark}, {mark});

-- name: limited
SELECT (line).*
FROM (
    SELECT line, sum(octet_length(record_send(line))) OVER (ROWS UNBOUNDED PRECEDING) AS bytes FROM ({query}) AS line
) AS counted
WHERE CASE WHEN bytes > {bytes} THEN _cancel_read() ELSE true END;

-- name: plan_freely
SET LOCAL enable_seqscan TO DEFAULT;
SET LOCAL enable_bitmapscan TO DEFAULT;
SET LOCAL max_parallel_workers_per_gather TO DEFAULT;
