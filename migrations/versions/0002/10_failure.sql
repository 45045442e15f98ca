-- One row: why a refresh failed, and the model's knowledge date and stamp at the time. A refresh or a `set` that
-- succeeds changes one of those, and so voids the row without writing to it.
CREATE TABLE failure (problem text, knowledge_date timestamptz, stamp bigint);
INSERT INTO failure DEFAULT VALUES;
-- A publication of all tables would otherwise refuse the very update that tells of it.
ALTER TABLE failure REPLICA IDENTITY FULL;
