-- Ends a statement as its timeout would. A brief read of the source calls it when it has too much to send.
CREATE FUNCTION _cancel_read() RETURNS boolean LANGUAGE plpgsql
AS 'BEGIN RAISE query_canceled; END';

-- Amounts are kept in millionths, in 64 bits. The error's detail is the basket.
CREATE FUNCTION _refuse_amount(basket text) RETURNS bigint[] LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
BEGIN
    RAISE SQLSTATE '22IN1' USING DETAIL = basket,
        MESSAGE = 'an item''s amount is more than 9,000,000,000,000, which is the limit';
END $$;

-- The rows of `query` that meet each of the conditions in turn. Its tables are locked for one slice at a time,
-- and never while rows are sent: an exception gives back the locks of its block, but not the rows returned.
CREATE FUNCTION _in_slices(query text, conditions text[]) RETURNS SETOF record
LANGUAGE plpgsql ROWS 1000000
SET enable_tidscan = on
AS $$
DECLARE
    condition text;
    locked boolean;
BEGIN
    FOREACH condition IN ARRAY conditions LOOP
        FOR tries_left IN REVERSE 100..0 LOOP
            locked := false;
            BEGIN
                EXECUTE format('%s WHERE %s LIMIT 0', query, condition);
                locked := true;
                RETURN QUERY EXECUTE format('%s WHERE %s', query, condition);
                RAISE SQLSTATE 'IN001';
            EXCEPTION
                WHEN SQLSTATE 'IN001' THEN
                    EXIT;
                WHEN lock_not_available THEN
                    IF locked OR tries_left = 0 THEN
                        RAISE;
                    END IF;
            END;
        END LOOP;
    END LOOP;
END
$$;
