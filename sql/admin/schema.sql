-- name: inspect
-- What stands in the way of a new model in the schema $1. No row if there is no such schema.
SELECT
    EXISTS (SELECT FROM pg_class WHERE relnamespace = n.oid AND relname = 'incdb_version') AS has_model,
    ARRAY(
        SELECT pg_describe_object(classid, objid, objsubid) FROM pg_depend
        WHERE refclassid = 'pg_namespace'::regclass AND refobjid = n.oid AND deptype = 'n'
        ORDER BY 1
    ) AS objects,
    EXISTS (
        SELECT FROM aclexplode(nspacl) AS acl LEFT JOIN pg_roles AS r ON r.oid = acl.grantee
        WHERE privilege_type = 'CREATE' AND grantee <> nspowner
            AND r.rolname IS DISTINCT FROM current_user AND r.rolsuper IS NOT TRUE
    ) AS shared
FROM pg_namespace AS n
WHERE nspname = $1;

-- name: wait_briefly
-- Readers queue behind a wait for a lock, so the wait is short.
SET LOCAL lock_timeout = '40ms';
