-- Checking what a function is asked for.

CREATE FUNCTION _check_fraction(name text, value float8, hint text DEFAULT '') RETURNS float8
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
BEGIN
    IF value NOT BETWEEN 0 AND 1 THEN
        RAISE invalid_parameter_value
        USING MESSAGE = format('%s is a fraction from 0 to 1, not %s.%s', name, value, hint);
    END IF;
    RETURN value;
END $$;

CREATE FUNCTION _check_at_least(name text, value bigint, lowest int) RETURNS bigint
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
BEGIN
    IF value < lowest THEN
        RAISE invalid_parameter_value
        USING MESSAGE = format('%s is a whole number from %s up, not %s.', name, lowest, value);
    END IF;
    RETURN value;
END $$;

CREATE FUNCTION _with_commas(number float8) RETURNS text
LANGUAGE sql STABLE PARALLEL SAFE
RETURN to_char(number, 'FM9,999,999,999,999');

CREATE FUNCTION _check_size(size float8, most float8, what text, remedy text) RETURNS void
LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path FROM CURRENT AS $$
BEGIN
    IF size > most THEN
        RAISE program_limit_exceeded USING MESSAGE = format(
            'The answer takes more than %s %s, which is the limit. %s', _with_commas(most), what, remedy
        );
    END IF;
END $$;

-- The command that changes this model, for an error message.
CREATE FUNCTION _set_command(option text) RETURNS text
LANGUAGE sql STABLE PARALLEL SAFE SET search_path FROM CURRENT
RETURN format('`incdb set %s%s`', option, CASE
    WHEN current_schema = 'incdb' THEN ''
    WHEN current_schema ~ '^\w+$' THEN ' --model ' || current_schema
    ELSE ' --model=''' || replace(current_schema, '''', '''\''''') || ''''
END);

CREATE FUNCTION _has_option(option text) RETURNS boolean
LANGUAGE sql STABLE PARALLEL SAFE SECURITY DEFINER SET search_path FROM CURRENT
RETURN EXISTS (SELECT FROM source WHERE jsonb_typeof(definition -> option) <> 'null');
CALL _open_to_readers('_has_option');

CREATE FUNCTION _require_option(option text, question text) RETURNS void
LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path FROM CURRENT AS $$
BEGIN
    IF NOT _has_option(option) THEN
        RAISE object_not_in_prerequisite_state USING MESSAGE = format(
            '%s needs a model with --%s. Add it with %s.', question, option, _set_command(
                '--' || option
                || CASE option WHEN 'value' THEN ' SQL' WHEN 'categories' THEN ' ''TABLE(ID_COL, COL, ...)'''
                    ELSE ' COL' END
            )
        );
    END IF;
END $$;

-- The level of this name. The products' level has none.
CREATE FUNCTION _level_of(wanted text) RETURNS levels
LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path FROM CURRENT SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    chosen levels;
BEGIN
    SELECT * INTO chosen FROM levels WHERE name IS NOT DISTINCT FROM wanted;
    IF NOT FOUND THEN
        PERFORM _require_option('categories', 'A level');
        RAISE invalid_parameter_value USING MESSAGE = format(
            'level is one of %s; not %L.', (SELECT string_agg(name, ', ' ORDER BY level) FROM levels), wanted
        );
    END IF;
    RETURN chosen;
END $$;
