-- name: models
-- The models in this database, for a user who named none of them.
SELECT schemaname AS name FROM pg_catalog.pg_tables WHERE tablename = 'incdb_version' ORDER BY 1 LIMIT 20;

-- name: search_path
-- The user's path and then the model, so that `rules` is found and a new table does not land beside it.
SELECT concat_ws(',', nullif(current_setting('search_path'), ''), quote_ident($1)) AS path,
    pg_backend_pid() AS pid;

-- name: with_search_path
-- The user's statements, in one transaction with a path that ends with it.
SELECT set_config('search_path', {}, true);
{}
