-- So many bits, of which those at the places given, counted from 1, are set. `set_bit` copies, so it gets pieces.
CREATE FUNCTION _bitmap(places int[], size int) RETURNS varbit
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
