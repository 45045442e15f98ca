-- Whether a saved view is a snapshot. Its kind no longer says so, since most snapshots are now views of two tables.
-- `incdb.admin.snapshots` converts the older ones, once the view `baskets` is there for them to refer to.
ALTER TABLE incdb_object ADD materialized boolean NOT NULL DEFAULT false;
UPDATE incdb_object SET materialized = true WHERE kind = 'table' AND saved_as IS NOT NULL;
