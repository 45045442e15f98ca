-- A rule is four counts, and every measure follows from them.

CREATE TYPE rule_row AS (
    antecedent text[], consequent text[], count int, antecedent_count int, consequent_count int,
    support float8, confidence float8, lift float8, leverage float8, conviction float8, value numeric,
    extra_value numeric
);

-- Products are taken in bigint and divided once, so that independent items have a lift of exactly 1.
CREATE FUNCTION _as_rule(
    antecedent text[], consequent text[], count int, antecedent_count int, consequent_count int, baskets bigint,
    value numeric DEFAULT NULL
) RETURNS SETOF rule_row
LANGUAGE sql IMMUTABLE PARALLEL SAFE
BEGIN ATOMIC
    SELECT antecedent, consequent, count, antecedent_count, consequent_count,
        count::float8 / nullif(baskets, 0),
        count::float8 / nullif(antecedent_count, 0),
        (count * baskets)::float8 / nullif(antecedent_count::bigint * consequent_count, 0),
        (count * baskets - antecedent_count::bigint * consequent_count)::float8 / nullif(baskets * baskets, 0),
        CASE
            WHEN consequent_count = baskets THEN NULL
            WHEN count = antecedent_count THEN 'Infinity'
            ELSE (antecedent_count * (baskets - consequent_count))::float8 / ((antecedent_count - count) * baskets)
        END,
        value,
        CASE WHEN value IS NOT NULL THEN trim_scale(round(
            value * (count * baskets - antecedent_count::bigint * consequent_count) / nullif(count * baskets, 0), 6
        )) END;
END;
