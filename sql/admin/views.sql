-- name: saved
-- The saved views of the model $1, but for any that were dropped by hand.
SELECT name, kind = 'table' AS materialized, saved_as AS definition
FROM incdb_object
WHERE saved_as IS NOT NULL AND to_regclass(format('%I.%I', $1::text, name)) IS NOT NULL
ORDER BY name COLLATE "C";

-- name: record
INSERT INTO incdb_object (kind, name, level, saved_as) VALUES ($1, $2, 1, $3)
ON CONFLICT (kind, name) DO UPDATE SET saved_as = excluded.saved_as;

-- name: forget
DELETE FROM incdb_object WHERE name = ANY ($1) AND kind IN ('view', 'table');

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
DROP VIEW IF EXISTS {source};
