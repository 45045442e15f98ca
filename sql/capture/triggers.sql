-- name: function
-- With its owner's rights, so that a checkout needs no grant.
CREATE OR REPLACE FUNCTION {name}() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp {settings}
AS {body};

-- name: body
#variable_conflict use_variable
DECLARE
    old_key text[];
    new_key text[];
    cause text;
    entry text;
    unchanged bool;
BEGIN
    BEGIN
        -- A key is printed as in `baskets`. If the server has lost that zone, the handler prints it in the pinned one.
        IF {zone} IS NOT NULL THEN
            entry := set_config('TimeZone', {zone}, true);
        END IF;
        -- A basket's lines come together, and one entry does for them all. The setting that remembers the
        -- last entry ends with the transaction, and is rolled back whenever that entry is.
        IF {entry} = current_setting({last_entry}, true) THEN
            RETURN NULL;
        ELSIF TG_OP <> 'INSERT' THEN
            IF TG_OP = 'TRUNCATE' THEN
                cause := {truncated};
            ELSIF TG_OP = 'UPDATE' AND {unchanged} THEN
                RETURN NULL;
            END IF;
            old_key := {old_key};
        END IF;
        new_key := {new_key};
        entry := set_config({last_entry}, {entry}, true);
    EXCEPTION WHEN OTHERS THEN
        -- This connection's plans may be from before a column was retyped.
        BEGIN
            EXECUTE {replanned} INTO unchanged, old_key, new_key USING OLD, NEW;
            IF TG_OP = 'UPDATE' AND unchanged THEN
                RETURN NULL;
            END IF;
        EXCEPTION WHEN OTHERS THEN
            cause := {unreadable};
        END;
    END;

    IF num_nonnulls(old_key, new_key, cause, {keyless}) > 0 THEN
        {write};
    END IF;
    RETURN NULL;
END;

-- name: write
INSERT INTO {log}
VALUES (clock_timestamp(), lower(TG_OP COLLATE "C"), coalesce(new_key, old_key), coalesce(cause, {keyless}));
IF old_key <> new_key THEN
    INSERT INTO {log} VALUES (clock_timestamp(), 'update', old_key);
END IF;

-- name: safely
DECLARE
    writes text := current_setting({writes}, true);
    proven bool;
BEGIN
    -- Each protected write takes a subtransaction ID, and over 64 in one transaction slow the whole server. A
    -- transaction that has written to the log before has a lock that keeps the log as it is, but for its grants.
    IF length(writes) >= {protected} THEN
        BEGIN
            proven := has_table_privilege({log_name}, 'INSERT');
        EXCEPTION WHEN OTHERS THEN
        END;
        IF proven THEN
            {write};
            RETURN NULL;
        END IF;
    END IF;

    BEGIN
        {write};
        IF NOT FOUND THEN
            RAISE no_data_found;
        END IF;
        writes := set_config({writes}, concat(writes, '.'), true);
    EXCEPTION WHEN OTHERS THEN
        -- Whatever has happened to the log, the sale goes through. The sequence is found without the schema's name,
        -- and without a right to use that schema.
        BEGIN
            PERFORM nextval(counter.oid)
            FROM pg_trigger
                JOIN pg_proc ON pg_proc.oid = tgfoid
                JOIN pg_class AS counter ON relname = 'missed' AND relnamespace = pronamespace
            WHERE tgrelid = TG_RELID AND tgname = TG_NAME;
        EXCEPTION WHEN OTHERS THEN
            -- The next refresh sees that the sequence was altered.
        END;
    END;
END;

-- name: key
-- A cast could run a function of the table's owner with the model owner's rights. `concat` cannot.
CASE WHEN num_nulls({values}) = 0 THEN ARRAY[{texts}] END;

-- name: unchanged
-- Byte for byte, which needs no equality operator and tells 1.0 from 1.00.
record_image_eq(ROW({old}), ROW({new}));

-- name: install
-- A row trigger also sees writes aimed at a partition and, with ALWAYS, those of logical replication.
-- UPDATE OF or WHEN would block the shop's migrations.
CREATE OR REPLACE TRIGGER {on_rows} AFTER INSERT OR UPDATE OR DELETE ON {table}
FOR EACH ROW EXECUTE FUNCTION {function}();
CREATE OR REPLACE TRIGGER {on_truncate} AFTER TRUNCATE ON {table} EXECUTE FUNCTION {function}();
ALTER TABLE {table} ENABLE ALWAYS TRIGGER {on_rows}, ENABLE ALWAYS TRIGGER {on_truncate};
