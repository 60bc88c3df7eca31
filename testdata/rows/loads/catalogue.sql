-- Each book in print, with its author if we know one.
SELECT b.book_id, b.title, a.name AS author
FROM book b
LEFT JOIN author a USING (author_id)
WHERE b.in_print
