-- A view or a SECURITY DEFINER function lends its owner's rights, so it needs the --baskets grant unless its script
-- calls this. The call covers the view and the functions of that name which exist by then.
CREATE PROCEDURE _open_to_readers(wanted name)
LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO incdb_object (kind, name, level, scripted)
    SELECT kind, name, 1, true
    FROM pg_namespace AS n, LATERAL (
        SELECT 'view', relname::text FROM pg_class WHERE relnamespace = n.oid AND relname = wanted AND relkind = 'v'
        UNION ALL
        SELECT 'function', format('%s(%s)', proname, oidvectortypes(proargtypes)) FROM pg_proc
        WHERE pronamespace = n.oid AND proname = wanted
    ) AS named (kind, name)
    WHERE nspname = current_schema
    ON CONFLICT DO NOTHING;
END $$;
