-- The model's time zone, spelled for AT TIME ZONE. That tries abbreviations first, and so takes CET for a fixed
-- offset, while the setting TimeZone, under which the source is read, takes it for a zone with summer time. A leading
-- colon names the zone's file, and is no abbreviation. To show the zone to a user, read the definition instead.
CREATE FUNCTION _time_zone() RETURNS text
LANGUAGE sql STABLE PARALLEL SAFE SECURITY DEFINER SET search_path FROM CURRENT
RETURN (SELECT regexp_replace(definition ->> 'time_zone', '^[A-Za-z]+$', ':\&') FROM source);
CALL _open_to_readers('_time_zone');

-- A zone can leave the server with an update of its system, as US/Eastern does in Debian 13.
CREATE FUNCTION _knows_time_zone(zone text) RETURNS boolean
LANGUAGE plpgsql STABLE SET search_path FROM CURRENT SET TimeZone = 'GMT' AS $$
BEGIN
    RETURN set_config('TimeZone', zone, true) IS NOT NULL;
EXCEPTION WHEN invalid_parameter_value THEN
    RETURN false;
END $$;
