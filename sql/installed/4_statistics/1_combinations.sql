-- Counting the ways to choose.

-- Stirling's series, past the point where it is good to the last digit.
CREATE FUNCTION _ln_factorial(n float8) RETURNS float8
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN CASE
    WHEN n > 2000 THEN (n + 0.5) * ln(n) - n + ln(2 * pi()) / 2 + 1 / (12 * n)
    WHEN n <= 20 THEN ln(factorial(n::int)::float8)
    ELSE (n + 0.5) * ln(n) - n + ln(2 * pi()) / 2
        + (1 - (1 - (2 - 1.5 / (n * n)) / (7 * n * n)) / (30 * n * n)) / (12 * n)
END;

CREATE FUNCTION _ln_choose(n float8, k float8) RETURNS float8
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN _ln_factorial(n) - _ln_factorial(k) - _ln_factorial(n - k);

-- The ways to pick k of n. It stops growing short of an overflow.
CREATE FUNCTION _choose(n int, k int) RETURNS float8
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN CASE WHEN k > n THEN 0 ELSE round(exp(least(_ln_choose(n, k), 600))) END;

-- The ways to pick from 1 to k of n. Past 64, there are too many for every purpose.
CREATE FUNCTION _choose_up_to(n int, k int) RETURNS float8
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN (SELECT coalesce(sum(_choose(n, size)), 0) FROM generate_series(1, least(n, k, 64)) AS size);
