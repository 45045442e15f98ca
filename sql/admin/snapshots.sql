-- name: create
-- A table, so that a dump keeps its rows. A restore would compute a materialized view anew, and could fail.
DROP VIEW IF EXISTS {source};
CREATE VIEW {source} AS
SELECT found.*, (SELECT knowledge_date FROM settings) {rank} FROM (SELECT * FROM {rows}) AS found;
COMMENT ON VIEW {source} IS 'A saved view''s source, from which its snapshot is renewed.';
CREATE TABLE {name} WITH (vacuum_truncate = off) AS TABLE {source};
COMMENT ON TABLE {name} IS {comment};
{indexes};
ANALYZE {name};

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

-- name: as_plain_reader
SET LOCAL incdb.plain_reader = on;

-- name: together_despite_negation
-- The baskets that hold both sides of a negative rule, which its figures give away.
round(CASE
    WHEN NOT antecedent_negated THEN count / confidence - count
    WHEN NOT consequent_negated THEN confidence * count / support / lift - count
    ELSE count / support - count / confidence - confidence * count / support / lift + count
END);

-- name: needs_policy
SELECT FROM pg_class
WHERE oid = {quoted}::regclass AND NOT relrowsecurity AND EXISTS (SELECT FROM {name} WHERE {together} < 2);

-- name: add_policy
DROP POLICY IF EXISTS single_baskets ON {name};
CREATE POLICY single_baskets ON {name} FOR SELECT USING ({together} > 1 OR (SELECT _least_count()) = 1);
ALTER TABLE {name} ENABLE ROW LEVEL SECURITY;

-- name: has_policy
SELECT FROM pg_policy WHERE polrelid = {quoted}::regclass AND polname = 'single_baskets';

-- name: drop_policy
DROP POLICY single_baskets ON {name};
ALTER TABLE {name} DISABLE ROW LEVEL SECURITY;

-- name: renew
-- Only another renewal waits for this lock.
LOCK TABLE {name} IN EXCLUSIVE MODE;
DELETE FROM {name};
INSERT INTO {name} TABLE {source};

-- name: drop
DROP TABLE {name};
DROP VIEW IF EXISTS {source};
