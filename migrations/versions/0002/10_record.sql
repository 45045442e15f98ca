-- What incdb created in the model's schema. `incdb/postgres/record.py` says what the columns mean.
-- An upgrade from 0001 needs this table before it can migrate, and so runs this file twice.
CREATE TABLE IF NOT EXISTS incdb_object (
    kind text NOT NULL,
    name text NOT NULL,
    level smallint,
    scripted boolean NOT NULL DEFAULT false,
    comment text,
    saved_as text,
    PRIMARY KEY (kind, name)
);

-- The digest of the scripts that installed the views and functions, and the schema's name at that time.
-- They stand beside the version, which every transaction reads anyway.
ALTER TABLE incdb_version ADD IF NOT EXISTS scripts text, ADD IF NOT EXISTS installed_in text;
