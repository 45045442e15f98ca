-- name: ranked
-- The rows of a function that orders them itself.
SELECT * FROM {call} LIMIT $1;

-- name: names
SELECT names($1::text[]);
