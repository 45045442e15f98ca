-- name: catalog
SELECT
    (SELECT relfilenode FROM pg_class WHERE oid = to_regclass('change')) AS log_file,
    (SELECT concat(oid, ' ', xmin) FROM pg_class WHERE oid = counter) AS version,
    has_sequence_privilege('public', counter, 'USAGE') AND has_sequence_privilege('public', counter, 'SELECT') AS is_open
FROM to_regclass('missed') AS counter;

-- name: restore
CREATE SEQUENCE IF NOT EXISTS missed;
GRANT USAGE, SELECT ON SEQUENCE missed TO PUBLIC;

-- name: use_up
-- A sequence is written to the WAL some values ahead, and a standby shows the last of those. Once they are used up,
-- it shows the primary's count, and sees the next missed change at once. setval could undo a sale's nextval.
SELECT count(nextval('missed')) FROM missed, generate_series(1, log_cnt);

-- name: open_sales
-- nextval keeps its lock to the end of the transaction, even if it is refused or its savepoint is rolled back.
SELECT FROM pg_locks
WHERE database = (SELECT oid FROM pg_database WHERE datname = current_database())
    AND relation = 'missed'::regclass AND mode = 'RowExclusiveLock' AND pid IS DISTINCT FROM pg_backend_pid();

-- name: remedies
-- What the owners of the triggers' functions need to write to the log.
SELECT DISTINCT command
FROM pg_class AS log
    JOIN pg_depend ON refclassid = 'pg_namespace'::regclass AND refobjid = relnamespace AND classid = 'pg_proc'::regclass
    JOIN pg_proc AS p ON p.oid = objid AND proname ~ '^log_[0-9a-f]{12}$'
    JOIN pg_roles AS writer ON writer.oid = proowner,
    LATERAL (VALUES
        (
            format('GRANT USAGE ON SCHEMA %s TO %I', relnamespace::regnamespace, rolname),
            NOT has_schema_privilege(proowner, relnamespace, 'USAGE')
        ),
        (
            format('GRANT INSERT ON %s.change TO %I', relnamespace::regnamespace, rolname),
            NOT has_table_privilege(proowner, log.oid, 'INSERT')
        ),
        (
            format('ALTER TABLE %s.change DISABLE ROW LEVEL SECURITY', relnamespace::regnamespace),
            relrowsecurity AND NOT (rolsuper OR rolbypassrls)
                AND (relforcerowsecurity OR NOT pg_has_role(proowner, relowner, 'USAGE'))
        )
    ) AS remedy (command, needed)
WHERE log.oid = to_regclass('change') AND needed
ORDER BY command;
