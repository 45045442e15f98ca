-- How clearly a figure differs between two sets of baskets.

-- The difference of two proportions, k2 / a2 - k1 / a1, in standard errors.
CREATE FUNCTION _proportion_z(k1 float8, a1 float8, k2 float8, a2 float8) RETURNS float8
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN (k2 * a1 - k1 * a2) / nullif(sqrt((k1 + k2) * (a1 + a2 - k1 - k2) * a1 * a2 / nullif(a1 + a2, 0)), 0);

-- The difference of two lifts in standard errors, given a rule's count in two segments and what chance would give.
-- With one lift in both, the counts would be in that proportion. This is the signed root of the likelihood ratio for
-- that. It takes them for Poisson counts, so it errs low for a rule of high confidence.
CREATE FUNCTION _lift_z(k1 float8, chance1 float8, k2 float8, chance2 float8) RETURNS float8
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN CASE WHEN chance1 > 0 AND chance2 > 0 THEN sign(k2 * chance1 - k1 * chance2) * sqrt(greatest(0, 2 * (
    k1 * ln(greatest(k1, 1) / chance1) + k2 * ln(greatest(k2, 1) / chance2)
    - (k1 + k2) * ln(greatest(k1 + k2, 1) / (chance1 + chance2))
))) END;
