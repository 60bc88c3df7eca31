INSERT INTO reading VALUES (1, '2024-01-01Z', 3.5), (1, '2024-01-02Z', -1), (2, '2024-01-01Z', NULL);
UPDATE reading SET celsius = 9 WHERE sensor = 2;
DELETE FROM reading WHERE celsius < 0;
UPDATE reading SET sensor = 3 WHERE sensor = 1;
