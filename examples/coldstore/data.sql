INSERT INTO account VALUES (1, 'DE'), (2, 'FR'), (3, 'FR');
INSERT INTO payment
SELECT row_number() OVER (ORDER BY month, account_id), account_id, month, 10 * account_id
FROM generate_series(timestamp '2021-01-01', '2024-12-01', '1 month') month, account;
