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

-- name: mark_created
-- Only a schema with this mark goes when its model is detached.
COMMENT ON TABLE incdb_version IS 'incdb created this schema.';

-- name: was_created
SELECT FROM pg_description
WHERE classoid = 'pg_class'::regclass AND objoid = 'incdb_version'::regclass
    AND description = 'incdb created this schema.';

-- name: version
SELECT version_num FROM incdb_version;

-- name: act_as_owner
-- What a superuser's upgrade creates must belong to the role $1, and lend no rights but that role's.
-- Readers and tills queue behind a wait for a lock, so the wait is short.
SELECT set_config('role', $1, true) AS role, set_config('lock_timeout', '40ms', true) AS patience;
