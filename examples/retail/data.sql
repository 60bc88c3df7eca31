-- Fills the tables of schema.sql, always with the same rows. Set the number of
-- sales first, and run each statement by itself, as psql does:
--
--   SET retail.rows = 4000000;

INSERT INTO src.store
SELECT i, 'Store ' || i, 'R' || i % 12, (ARRAY['EUR', 'USD', 'GBP', 'CHF'])[1 + i % 4]
FROM generate_series(1, 200) AS i;

INSERT INTO src.product
SELECT i, 'Product ' || md5(i::text), 'C' || i % 8, 0.50 + (i % 4000) / 100.0
FROM generate_series(1, 50000) AS i;

-- Indexes are quicker to build afterwards, and come out smaller.
ALTER TABLE src.sale DROP CONSTRAINT sale_pkey;
DROP INDEX src.sale_product_id_idx, src.sale_updated_at_idx;
INSERT INTO src.sale
SELECT i, t,
       1 + abs(hashint8(i) % 200),
       1 + abs(hashint8(i * 3) % 50000),
       CASE WHEN i % 5 <> 0 THEN 1 + abs(hashint8(i * 7) % 500000) END,
       1 + i % 6,
       1 + abs(hashint8(i * 11) % 9000) / 100.0,
       (i % 4) * 0.05,
       CASE WHEN i % 50 = 0 THEN 'void' ELSE 'paid' END,
       CASE WHEN i % 3 = 0 THEN 'till ' || i % 17 || ' ' || md5(i::text) END,
       t
FROM CAST(current_setting('retail.rows') AS bigint) AS total,
     generate_series(1, total) AS i,
     LATERAL (SELECT timestamptz '2026-01-01 00:00+00' + interval '365 days' * (i::float8 / total)) AS x(t);
ALTER TABLE src.sale ADD PRIMARY KEY (sale_id);
CREATE INDEX ON src.sale (product_id);
CREATE INDEX ON src.sale (updated_at);

VACUUM (FREEZE, ANALYZE) src.store, src.product, src.sale;
