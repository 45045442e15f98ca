-- An itemset's sorted TID array, from the array last written and the TIDs that came or went since.
CREATE OR REPLACE FUNCTION flipped(tids int[], flips int[]) RETURNS int[]
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN CASE WHEN cardinality(flips) = 0 THEN tids ELSE ARRAY(
    SELECT tid FROM unnest(tids || flips) AS tid GROUP BY tid HAVING count(*) % 2 = 1 ORDER BY tid
) END;

-- So many bits, of which those at the places given, counted from 1, are set. `set_bit` copies, so it gets pieces.
CREATE OR REPLACE FUNCTION bitmap(places int[], size int) RETURNS varbit
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    pieces varbit[] := array_fill(0::bit(8192), ARRAY[size / 8192 + 1], '{0}');
    piece varbit;
    whole varbit := '';
    place int;
BEGIN
    FOREACH place IN ARRAY places LOOP
        pieces[(place - 1) / 8192] := set_bit(pieces[(place - 1) / 8192], (place - 1) % 8192, 1);
    END LOOP;
    FOREACH piece IN ARRAY pieces LOOP
        whole := whole || piece;
    END LOOP;
    RETURN substring(whole FOR size);
END $$;
