INSERT INTO part VALUES (1, NULL), (2, 1), (3, 2);
UPDATE part SET parent_id = 1 WHERE part_id = 3;
DELETE FROM part WHERE part_id = 1;
