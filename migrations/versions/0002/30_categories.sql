-- How many rows of the table of --categories give a code these names. The table `category` has the winners.
CREATE TABLE category_vote (votes bigint NOT NULL, code text NOT NULL, names text[] NOT NULL)
WITH (vacuum_truncate = off);
CREATE INDEX category_vote_by_code ON category_vote USING hash (code);
