-- For --categories. The log's entries with the action 'category' have a row of the user's table before and after a
-- write, as its code and its names. An entry with neither asks for the whole table to be read.
ALTER TABLE change ADD old_category text[], ADD new_category text[];

-- How many rows of that table give a code these names. The table `category` has the winners.
CREATE TABLE category_vote (votes bigint NOT NULL, code text NOT NULL, names text[] NOT NULL)
WITH (vacuum_truncate = off);
CREATE INDEX category_vote_by_code ON category_vote USING hash (code);
