-- name: saved
-- The saved views in the schema $1, known by their comment.
SELECT relname AS name, relkind = 'r' AS materialized,
    substring(obj_description(oid, 'pg_class') FROM '^A saved view of (.*)\. Open to every reader\.$') AS definition
FROM pg_class
WHERE relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = $1)
    AND obj_description(oid, 'pg_class') LIKE 'A saved view of %'
ORDER BY relname;

-- name: live
-- The last statement tries the thresholds.
CREATE VIEW {name} AS SELECT * FROM {rows};
COMMENT ON VIEW {name} IS {comment};
SELECT count(*) FROM {name};

-- name: snapshot
-- A table, so that a dump keeps its rows. A restore would compute a materialized view anew, and fail if the floor
-- had passed its thresholds. An array of items can be too long for a primary key, hence `rank`.
DROP VIEW IF EXISTS {source};
CREATE VIEW {source} AS
SELECT found.*, (SELECT knowledge_date FROM settings), row_number() OVER (ORDER BY {order}) AS rank
FROM (SELECT * FROM {rows}) AS found;
COMMENT ON VIEW {source} IS 'A saved view''s source, from which its snapshot is renewed.';
CREATE TABLE {name} WITH (vacuum_truncate = off) AS TABLE {source};
COMMENT ON TABLE {name} IS {comment};
ALTER TABLE {name} ADD PRIMARY KEY (rank);
CREATE INDEX ON {name} USING gin ({arrays}) WITH (fastupdate = off);
ANALYZE {name};

-- name: order_of_rules
confidence DESC, count DESC, antecedent COLLATE "C", consequent COLLATE "C";

-- name: order_of_itemsets
count DESC, length, items COLLATE "C";

-- name: with_lift
{} WHERE lift >= {};

-- name: refresh
-- Only another refresh waits for this lock.
LOCK TABLE {name} IN EXCLUSIVE MODE;
DELETE FROM {name};
INSERT INTO {name} TABLE {source};

-- name: drop_live
DROP VIEW {name};

-- name: drop_snapshot
DROP TABLE {name};
DROP VIEW {source};
