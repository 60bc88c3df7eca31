-- Changes scattered sales: half of them are updated, a quarter deleted and a
-- quarter new. Each run picks other rows. Set their number first:
--
--   SET retail.changes = 40000;

BEGIN;

CREATE TEMPORARY TABLE picked ON COMMIT DROP AS
SELECT sale_id, last_id, row_number() OVER (ORDER BY lot) AS n
FROM (SELECT sale_id, last_id, hashint8extended(sale_id, last_id) AS lot
      FROM src.sale, (SELECT max(sale_id) FROM src.sale) AS newest (last_id)
      ORDER BY lot
      LIMIT current_setting('retail.changes')::bigint) AS drawn;
ANALYZE picked;

UPDATE src.sale s SET quantity = quantity + 1, updated_at = now()
FROM picked p WHERE p.sale_id = s.sale_id AND p.n % 2 = 1;

DELETE FROM src.sale s
USING picked p WHERE p.sale_id = s.sale_id AND p.n % 4 = 2;

INSERT INTO src.sale
SELECT last_id + n / 4, sold_at, store_id, product_id, customer_id,
       quantity, unit_price, discount, status, note, now()
FROM src.sale JOIN picked USING (sale_id) WHERE n % 4 = 0;

COMMIT;
