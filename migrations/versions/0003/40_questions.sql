-- Questions look up the products of a category.
CREATE INDEX category_by_name ON category USING gin (names) WITH (fastupdate = off);
