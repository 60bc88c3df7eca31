INSERT INTO author VALUES (1, 'Austen'), (2, 'Balzac');
INSERT INTO book VALUES (1, 1, 'Emma', true), (2, 2, 'Pierrette', false), (3, 3, 'Kim', true);
INSERT INTO author VALUES (3, 'Kipling');
UPDATE book SET in_print = NOT in_print WHERE book_id < 3;
DELETE FROM author WHERE author_id = 2;
