-- Products and their categories.

-- A product's categories, by level.
CREATE FUNCTION _categories_of(code text) RETURNS text[]
LANGUAGE sql STABLE PARALLEL SAFE
RETURN (SELECT names FROM category WHERE code = $1);

-- The first level at which there is a category, or NULL.
CREATE FUNCTION _finest_level(names text[]) RETURNS int
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN CASE WHEN cardinality(array_remove(names, NULL)) > 0 THEN array_position(names, (array_remove(names, NULL))[1]) END;

-- The codes at the level `wanted` that share a product with a product or category. An item overlaps with itself.
CREATE FUNCTION _overlapping(code text, level int, wanted int) RETURNS text[]
LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path FROM CURRENT SET plan_cache_mode = force_generic_plan AS $$
#variable_conflict use_column
BEGIN
    RETURN CASE
        WHEN $2 = wanted THEN ARRAY[$1]
        WHEN $2 = 0 THEN ARRAY[(_categories_of($1))[wanted]]
        ELSE ARRAY(
            SELECT DISTINCT CASE wanted WHEN 0 THEN code ELSE names[wanted] END FROM category
            WHERE names @> ARRAY[$1] AND names[$2] = $1
        )
    END;
END $$;

-- The sold items of a level that have a product of a category, or NULL if none is given. The category is of the level
-- `its_level`, or else of the finest that has one of this name.
CREATE FUNCTION _within(category text, level text DEFAULT NULL, its_level text DEFAULT NULL) RETURNS text[]
LANGUAGE plpgsql STABLE PARALLEL SAFE SECURITY DEFINER SET search_path FROM CURRENT AS $$
#variable_conflict use_column
DECLARE
    wanted CONSTANT int := (_level_of($2)).level;
    found int;
BEGIN
    IF $1 IS NULL THEN
        RETURN NULL;
    END IF;
    PERFORM _require_option('categories', 'within');
    SELECT min(level) INTO found FROM category JOIN level ON names[level] = $1
    WHERE names @> ARRAY[$1] AND name = coalesce(its_level, name);
    IF found IS NULL THEN
        RAISE invalid_parameter_value USING MESSAGE = format(
            'No product is in the %s %L. `incdb items --level COL` lists the categories.', coalesce(its_level, 'category'), $1
        );
    END IF;
    RETURN ARRAY(SELECT code FROM unnest(_overlapping($1, found, wanted)) AS code WHERE _item_id(code, wanted) IS NOT NULL);
END $$;
CALL _open_to_readers('_within');
