-- Five receipts of six articles, and five of four. No article is sold twice.
INSERT INTO receipt_line
SELECT receipt, line, '2025-03-01', 'Harbour', 10 * receipt + line, line, 2.5 * line
FROM generate_series(1, 10) receipt, generate_series(1, CASE WHEN receipt <= 5 THEN 6 ELSE 4 END) line;
