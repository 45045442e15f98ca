-- name: marked
SELECT pid FROM pg_locks WHERE locktype = 'advisory' AND (classid, objid, objsubid) = ({mark}, {mark}, 2);

-- name: running
SELECT pid FROM pg_stat_activity
WHERE query = {text} AND state = 'active' AND leader_pid IS NULL AND datname = current_database();

-- name: body
-- It sends a message of level INFO, which no setting hides, some time before it acts.
DECLARE
    holder int;
    wanted bool;
    wanted_since timestamptz;
    sent bigint;
    last_sent bigint;
    moved_at timestamptz := pg_catalog.now();
BEGIN
    LOOP
        BEGIN
            -- Signals are allowed between the sessions of one login role.
            PERFORM pg_catalog.set_config('search_path', 'pg_catalog, pg_temp', true),
                pg_catalog.set_config('role', 'none', true);
            holder := ({holder} LIMIT 1);
            EXIT WHEN holder IS NULL AND clock_timestamp() >= statement_timestamp() + {start_within} * interval '1 s';

            -- Other workers wait for the model's own tables, and VACUUM's kind of lock holds up no sale.
            wanted := EXISTS (
                SELECT FROM pg_locks
                WHERE NOT granted AND locktype = 'relation' AND mode <> 'ShareUpdateExclusiveLock'
                    AND CASE WHEN NOT granted THEN holder = ANY (pg_blocking_pids(pid)) END
                    AND NOT EXISTS (
                        SELECT FROM pg_class WHERE oid = relation AND relnamespace = to_regnamespace({model})
                    )
            );
            IF NOT wanted THEN
                wanted_since := NULL;
            ELSIF wanted_since IS NULL THEN
                wanted_since := clock_timestamp();
                RAISE INFO 'Someone waits for the source.';
            ELSIF clock_timestamp() > wanted_since + interval '130 ms' THEN
                -- A backend ignores a cancellation while it waits for its client.
                PERFORM pg_terminate_backend(holder);
            ELSIF clock_timestamp() > wanted_since + interval '30 ms' THEN
                PERFORM pg_cancel_backend(holder);
            END IF;

            -- No timeout ends a backend that is writing to a client which has stopped reading.
            SELECT coalesce(bytes_processed, 0) INTO sent
            FROM pg_stat_get_activity(holder) AS backend LEFT JOIN pg_stat_progress_copy USING (pid)
            WHERE backend.pid = holder AND wait_event = 'ClientWrite';
            IF (sent = last_sent) IS NOT TRUE THEN
                last_sent := sent;
                moved_at := clock_timestamp();
            ELSIF clock_timestamp() > moved_at + {frozen} * interval '1 s' THEN
                RAISE INFO 'The worker is frozen.';
                PERFORM pg_terminate_backend(holder);
            END IF;
            PERFORM pg_sleep(0.02);
        EXCEPTION WHEN query_canceled THEN
            -- The role's statement_timeout, which strikes once, cannot be lifted for a statement that commits.
        END;
        -- A lasting snapshot would hold up vacuum, and for ever the index that is being built.
        COMMIT;
    END LOOP;
END;
