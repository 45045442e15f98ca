-- name: begin
-- The settings are those that change what the driver is sent, or how incdb's own SQL is read.
-- DateStyle keeps the user's order of day and month, for the dates that they type.
BEGIN ISOLATION LEVEL REPEATABLE READ;
SET LOCAL search_path = {}, pg_temp;
SET LOCAL DateStyle = ISO;
SET LOCAL IntervalStyle = postgres;
SET LOCAL extra_float_digits = 1;
SET LOCAL standard_conforming_strings = on;
SET LOCAL quote_all_identifiers = off;
SET LOCAL array_nulls = on;

-- name: asking
SET TRANSACTION READ ONLY;
SET LOCAL jit = off;

-- name: patience
-- A role's own timeouts are meant for its queries, not for waiting in line, loading or mining.
SET LOCAL lock_timeout = 0;
SET LOCAL statement_timeout = 0;
SET LOCAL idle_in_transaction_session_timeout = 0;
SET LOCAL jit = off;
-- A client behind a cut network still loses its locks within a minute, whether or not it is being sent anything.
SET LOCAL tcp_keepalives_idle = 30;
SET LOCAL tcp_keepalives_interval = 10;
SET LOCAL tcp_keepalives_count = 3;
SET LOCAL tcp_user_timeout = 60000;

-- name: take_turn
-- Wait for other workers. LOCK TABLE takes no snapshot, so what follows sees all that they committed.
LOCK TABLE {}.turn IN EXCLUSIVE MODE;

-- name: version
-- This takes the transaction's snapshot.
SELECT * FROM {}.incdb_version;
