-- A view or a SECURITY DEFINER function lends its owner's rights, so it needs the --baskets grant unless its script
-- calls one of these two. The call covers the view and the functions of that name which exist by then, and the first
-- call for an object decides. The levels are those of `incdb.postgres.rights`.
CREATE PROCEDURE _open_to_readers(wanted name, lowest_level int DEFAULT 1)
LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO incdb_object (kind, name, level, scripted)
    SELECT kind, name, lowest_level, true
    FROM pg_namespace AS n, LATERAL (
        SELECT 'view', relname::text FROM pg_class WHERE relnamespace = n.oid AND relname = wanted AND relkind = 'v'
        UNION ALL
        SELECT 'function', format('%s(%s)', proname, oidvectortypes(proargtypes)) FROM pg_proc
        WHERE pronamespace = n.oid AND proname = wanted
    ) AS named (kind, name)
    WHERE nspname = current_schema
    ON CONFLICT DO NOTHING;
END $$;

-- A storefront may use nothing else, so a view that is open to it may call only functions that are too.
CREATE PROCEDURE _open_to_storefront(wanted name)
LANGUAGE plpgsql AS $$
BEGIN
    CALL _open_to_readers(wanted, 0);
END $$;
