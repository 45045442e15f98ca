-- name: delete
DELETE FROM basket WHERE tid = ANY ($1::int[]);

-- name: keys
-- Of the TIDs $1, in that order.
SELECT basket FROM unnest($1::int[]) WITH ORDINALITY AS given (tid, place) JOIN basket USING (tid) ORDER BY place;

-- name: empty
SELECT count(*) AS baskets FROM basket WHERE cardinality(items) = 0;

-- name: renumber
-- Number the baskets from 1 in their order, and return their old TIDs.
WITH numbered AS (
    SELECT tid, row_number() OVER (ORDER BY tid) AS place FROM basket
), moved AS (
    UPDATE basket SET tid = place FROM numbered WHERE basket.tid = numbered.tid AND basket.tid <> place
), moved_too AS (
    UPDATE category_basket AS b SET tid = place FROM numbered WHERE b.tid = numbered.tid AND b.tid <> place
)
SELECT coalesce(string_agg(int4send(tid), '' ORDER BY tid), '') FROM numbered;
