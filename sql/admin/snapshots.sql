-- name: create
-- A table, so that a dump keeps its rows. A restore would compute a materialized view anew, and could fail.
-- A snapshot that was dropped by hand has left its parts behind.
DROP VIEW IF EXISTS {source};
CREATE VIEW {source} AS
SELECT found.*, (SELECT knowledge_date FROM settings) {rank} FROM (SELECT * FROM {rows}) AS found;
COMMENT ON VIEW {source} IS 'A saved view''s source, from which its snapshot is renewed.';
CREATE TABLE {name} WITH (vacuum_truncate = off) AS TABLE {source} WITH NO DATA;
COMMENT ON TABLE {name} IS {comment};
DROP TABLE IF EXISTS {shared}, {singles};
{indexes};

-- name: split
-- The condition names no column, so it is judged before `singles` is read at all. It judges the session's role as
-- `_least_count` does, without calling that, since a role may have been granted this view and nothing else.
ALTER TABLE {name} RENAME TO {shared};
CREATE TABLE {singles} (LIKE {shared} INCLUDING INDEXES) WITH (vacuum_truncate = off);
CREATE VIEW {name} AS
TABLE {shared}
UNION ALL
SELECT * FROM {singles} WHERE (SELECT has_table_privilege(
    coalesce(nullif(current_setting('role'), 'none')::name, session_user), 'baskets'::regclass, 'SELECT'
));
COMMENT ON VIEW {name} IS {comment};
COMMENT ON TABLE {shared} IS 'The rows of a snapshot that every reader is shown.';
COMMENT ON TABLE {singles} IS 'The rows of a snapshot that rest on a single basket.';

-- name: keep_no_statistics
ALTER TABLE {singles} ALTER {column} SET STATISTICS 0;

-- name: record_split
-- The snapshot $1 is now a view, and the tables $2 are for the owner alone.
WITH renamed AS (UPDATE incdb_object SET kind = 'view' WHERE (kind, name) = ('table', $1))
INSERT INTO incdb_object (kind, name) SELECT 'table', unnest($2::text[]) ON CONFLICT DO NOTHING;

-- name: rank
-- What a plain reader may not see comes last, so that the ranks which that reader does see have no gaps.
, row_number() OVER (ORDER BY {together} < 2, {order}) AS rank;

-- name: order_of_rules
confidence DESC, count DESC, antecedent COLLATE "C", consequent COLLATE "C";

-- name: order_of_itemsets
count DESC, length, items COLLATE "C";

-- name: index_rules
-- An array of items can be too long for a primary key, hence `rank`.
ALTER TABLE {name} ADD PRIMARY KEY (rank);
CREATE INDEX ON {name} USING gin (antecedent, consequent) WITH (fastupdate = off);

-- name: index_itemsets
ALTER TABLE {name} ADD PRIMARY KEY (rank);
CREATE INDEX ON {name} USING gin (items) WITH (fastupdate = off);

-- name: index_companions
ALTER TABLE {name} ADD PRIMARY KEY (item, rank);

-- name: together_despite_negation
-- The baskets that hold both sides of a negative rule, which its figures give away.
round(CASE
    WHEN NOT antecedent_negated THEN count / confidence - count
    WHEN NOT consequent_negated THEN confidence * count / support / lift - count
    ELSE count / support - count / confidence - confidence * count / support / lift + count
END);

-- name: renew
-- Only another renewal waits for this lock.
LOCK TABLE {shared} IN EXCLUSIVE MODE;
DELETE FROM {shared};
DELETE FROM {singles};
WITH found AS MATERIALIZED (
    TABLE {source}
), shown AS (
    INSERT INTO {shared} SELECT * FROM found WHERE {together} > 1
)
INSERT INTO {singles} SELECT * FROM found WHERE ({together} > 1) IS NOT TRUE;
ANALYZE {shared}, {singles};

-- name: renew_companions
-- These lists are for a storefront, and hiding rows afterwards would leave them short.
SET LOCAL incdb.plain_reader = on;
LOCK TABLE {name} IN EXCLUSIVE MODE;
DELETE FROM {name};
INSERT INTO {name} TABLE {source};
ANALYZE {name};

-- name: drop
DROP VIEW {name};
DROP TABLE {shared}, {singles};
DROP VIEW IF EXISTS {source};

-- name: drop_companions
DROP TABLE {name};
DROP VIEW IF EXISTS {source};

-- name: drop_policy
DROP POLICY IF EXISTS single_baskets ON {name};
ALTER TABLE {name} DISABLE ROW LEVEL SECURITY;

-- name: policies
SELECT policyname AS name FROM pg_policies WHERE (schemaname, tablename) = ($1, $2);

-- name: set_rows_aside
-- After a DELETE, a transaction that began before the upgrade would still find the hidden rows in the table.
CREATE TABLE {old} AS TABLE {name};
TRUNCATE {name};
