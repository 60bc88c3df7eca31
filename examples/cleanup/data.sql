INSERT INTO reading
SELECT CASE WHEN meter <= 8 THEN 1 WHEN meter = 9 THEN 2 END, meter, date '2024-01-01' + day, day % 17
FROM generate_series(1, 10) meter, generate_series(0, 99) day;
