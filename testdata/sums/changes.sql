INSERT INTO account VALUES (1, 'north'), (2, 'south');
INSERT INTO posting VALUES (1, 1, 10), (2, 1, -2.5), (3, 2, NULL);
UPDATE posting SET amount = 7 WHERE posting_id = 2;
UPDATE account SET branch = 'south' WHERE account_id = 1;
DELETE FROM posting WHERE amount IS NOT NULL;
