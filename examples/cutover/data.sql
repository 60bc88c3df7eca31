INSERT INTO branch (name) VALUES ('Harbour'), ('Hill');
INSERT INTO member (branch_id, name) SELECT 1 + n % 2, 'member ' || n FROM generate_series(1, 100) n;
INSERT INTO loan (member_id, title) SELECT 1 + n % 100, 'book ' || n FROM generate_series(1, 2000) n;
