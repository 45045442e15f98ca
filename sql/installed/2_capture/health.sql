-- The model's health, as far as the catalogs and the last refresh show it. It reads no row of the shop's, takes no lock
-- on the source and gives no reason, so it can be lent to a role that may see nothing else.
--
-- `health` is unknown from a change in the catalogs until the next refresh: only a worker can tell what that means.
-- A change that fired no trigger has no time, so unless all are in the log, `lag` goes back to the knowledge date.
CREATE FUNCTION _health(OUT health text, OUT lag interval)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE
    defined jsonb := (SELECT definition FROM source);
    recorded jsonb := (SELECT fingerprint FROM source);
    logged_lag interval;
BEGIN
    lag := coalesce(statement_timestamp() - (SELECT knowledge_date FROM model), '0');
    logged_lag := (SELECT status.lag FROM status);
    lag := greatest(lag, logged_lag);
    IF EXISTS (SELECT FROM _last_failure()) OR _lacks_column(defined) OR NOT _knows_time_zone(defined ->> 'time_zone') THEN
        health := 'broken';
    ELSIF recorded ->> 'stamp' IS DISTINCT FROM _current_stamp(recorded) THEN
        health := 'unknown';
    ELSIF (recorded -> 'missed')::bigint <> (SELECT last_value - 1 + is_called::int FROM missed) THEN
        health := 'stale';
    ELSE
        lag := logged_lag;
        health := CASE
            WHEN EXISTS (SELECT FROM change WHERE changed_at > '-infinity' AND cause IS NOT NULL) THEN 'stale' ELSE 'ok'
        END;
    END IF;
EXCEPTION WHEN insufficient_privilege OR undefined_table THEN
    -- The owner has lost a right, or one of the model's own tables is gone.
    health := 'broken';
END $$;
CALL _open_to_storefront('_health');

-- Asking for just the knowledge date then costs no call.
CREATE VIEW health AS SELECT (_health()).health, knowledge_date, (_health()).lag FROM model;
COMMENT ON VIEW health IS 'Health, knowledge date and lag, with no count.';
CALL _open_to_storefront('health');

-- A row if the last refresh failed. It may name a basket. It is NULL if the catalogs show the cause.
CREATE FUNCTION _last_failure() RETURNS TABLE (problem text)
LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT problem FROM failure JOIN model USING (stamp)
    WHERE failure.knowledge_date IS NOT DISTINCT FROM model.knowledge_date;
END;

-- Whether a column that the definition names, or its whole table, was renamed or dropped.
CREATE FUNCTION _lacks_column(definition jsonb) RETURNS boolean
LANGUAGE sql STABLE
RETURN EXISTS (
    SELECT FROM (
        SELECT definition -> 'source', jsonb_path_query(definition, path::jsonpath) FROM unnest(
            '{$.basket[*],$.item,$.time,$.quantity,$.customer,$.group,$.where.columns[*],$.value.columns[*]}'::text[]
        ) AS path
        UNION ALL
        SELECT columns -> 0, jsonb_path_query(columns, '$[1][*]')
        FROM (SELECT definition -> 'categories' UNION ALL SELECT jsonb_path_query(definition, '$.*.used[*]')) AS each (columns)
    ) AS used (relation, name)
    WHERE name NOT IN ('null', '""') AND _qualified(relation) IS NOT NULL AND NOT EXISTS (
        SELECT FROM pg_attribute WHERE attrelid = to_regclass(_qualified(relation)) AND attname = (name #>> '{}')::name
    )
);
