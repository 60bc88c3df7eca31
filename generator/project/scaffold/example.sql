-- A load is one SELECT. Its target is the table of the same name: mart.example.
-- This one reads no table, so it runs anywhere. Replace it with your own.
SELECT n, n * n AS square
FROM generate_series(1, 10) AS n
