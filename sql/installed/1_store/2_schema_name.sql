-- The functions find the model through the name that its schema had when they were installed. If two models swap
-- names, each one's functions would read the other. So the view that they all read calls this on one of its own
-- tables. It is declared IMMUTABLE to run only when a query is planned, and renaming a schema discards all plans.
CREATE FUNCTION _keeps_its_name(own regclass) RETURNS boolean
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE SET search_path FROM CURRENT AS $$
DECLARE
    installed_in name := (parse_ident(current_setting('search_path'), false))[1];
    home oid := (SELECT oid FROM pg_namespace WHERE nspname = installed_in);
BEGIN
    IF NOT EXISTS (SELECT FROM pg_class WHERE oid = own AND relnamespace = home) THEN
        RAISE object_not_in_prerequisite_state
        USING MESSAGE = 'A model''s schema was renamed. Run `incdb upgrade` on each model that has a new name.';
    END IF;
    -- A snapshot from before the migration that made this index would find the model empty or half migrated.
    IF NOT EXISTS (SELECT FROM pg_class WHERE relname = 'tid_journal_by_block' AND relnamespace = home) THEN
        RAISE serialization_failure USING MESSAGE = 'The model was upgraded during this transaction. Run it again.';
    END IF;
    RETURN true;
END $$;
