-- Checking what a function is asked for.

CREATE OR REPLACE FUNCTION check_fraction(name text, value float8, hint text DEFAULT '') RETURNS float8
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
BEGIN
    IF value NOT BETWEEN 0 AND 1 THEN
        RAISE invalid_parameter_value
        USING MESSAGE = format('%s is a fraction from 0 to 1, not %s.%s', name, value, hint);
    END IF;
    RETURN value;
END $$;

CREATE OR REPLACE FUNCTION check_at_least(name text, value bigint, lowest int) RETURNS bigint
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
BEGIN
    IF value < lowest THEN
        RAISE invalid_parameter_value
        USING MESSAGE = format('%s is a whole number from %s up, not %s.', name, lowest, value);
    END IF;
    RETURN value;
END $$;

CREATE OR REPLACE FUNCTION check_size(size float8, most float8, what text, remedy text) RETURNS void
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
BEGIN
    IF size > most THEN
        RAISE program_limit_exceeded USING MESSAGE = format(
            'The answer takes more than %s %s, which is the limit. %s',
            to_char(most, 'FM9,999,999,999,999'), what, remedy
        );
    END IF;
END $$;

-- The command that changes this model's storage, for an error message.
CREATE OR REPLACE FUNCTION set_command(option text) RETURNS text
LANGUAGE sql STABLE PARALLEL SAFE SET search_path FROM CURRENT
RETURN format('`incdb set %s%s`', option, CASE
    WHEN current_schema = 'incdb' THEN ''
    WHEN current_schema ~ '^\w+$' THEN ' --model ' || current_schema
    ELSE ' --model=''' || replace(current_schema, '''', '''\''''') || ''''
END);

-- The least count that passes both thresholds among so many baskets; the floor if neither is given.
CREATE OR REPLACE FUNCTION threshold(min_support float8, min_count bigint, baskets int) RETURNS int
LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path FROM CURRENT AS $$
DECLARE
    model_floor int := (SELECT s.min_count FROM settings AS s);
    needed bigint;
BEGIN
    PERFORM check_at_least('min_count', min_count, 0),
        check_fraction('min_support', min_support, ' For a number of baskets, use min_count (--min-count).');
    IF baskets = 0 OR min_support IS NULL AND min_count IS NULL THEN
        RETURN model_floor;
    END IF;
    -- The product only comes close: 0.55 * 100 is above 55. Dividing, as the support column does, decides.
    needed := floor(min_support * baskets);
    needed := greatest(1, min_count, needed + (needed::float8 / baskets < min_support)::int);
    IF needed < model_floor THEN
        RAISE object_not_in_prerequisite_state USING MESSAGE = format(
            'That asks for itemsets in %s of %s baskets, below the model''s floor of %s.'
            ' Ask for a min_count of %3$s or more (a support of %s), or lower the floor with %s.',
            needed, baskets, model_floor,
            least(1, trim_scale(ceil(model_floor * 1e6 / baskets) / 1e6)), set_command('--min-count ' || needed)
        );
    END IF;
    RETURN least(needed, 2147483647);
END $$;
