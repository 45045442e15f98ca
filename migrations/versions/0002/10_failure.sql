-- One row: why a refresh failed, and the model's knowledge date then. A refresh that succeeds moves that date,
-- and so voids the row without writing to it.
CREATE TABLE failure (problem text, knowledge_date timestamptz);
INSERT INTO failure DEFAULT VALUES;
-- A publication of all tables would otherwise refuse the very update that tells of it.
ALTER TABLE failure REPLICA IDENTITY FULL;
