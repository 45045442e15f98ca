-- Counts the changes that a trigger could not write to the log. It is open to all, so that it still works when
-- the trigger's owner has lost its rights. incdb/capture/missed.py has the rest.
CREATE SEQUENCE missed;
GRANT USAGE, SELECT ON SEQUENCE missed TO PUBLIC;
