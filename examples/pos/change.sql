-- A late receipt, a corrected one, a voided one and a deleted one.
INSERT INTO receipt_line VALUES (0, 1, '2025-03-01', 'Harbour', 11, 1, 2.5), (0, 2, '2025-02-28', 'Hill', 11, 1, 2.5);
UPDATE receipt_line SET amount = amount - 1 WHERE (receipt_id, line) = (2, 1);
UPDATE receipt_line SET voided = true WHERE receipt_id = 9;
DELETE FROM receipt_line WHERE receipt_id = 10;
