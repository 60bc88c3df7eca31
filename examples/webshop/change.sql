-- Corrects the review that was held back.
UPDATE shop.review SET stars = 4 WHERE review_id = 4;

-- Its repeat now counts.
DELETE FROM shop.payment WHERE payment_id = 1;

-- Joins two visits into one.
INSERT INTO shop.page_view VALUES (5, 1, '2024-05-01 09:30+00', 'phone', '/teapot');
