INSERT INTO shop.product VALUES (1, 'kettle'), (2, 'teapot');

INSERT INTO shop.review VALUES
  (1, 1, 5, 'Great kettle, and quick!'),
  (2, 2, 1, 'Arrived broken. The lid leaks.'),
  (3, NULL, 3, NULL),
  (4, 1, 11, 'Great.');

INSERT INTO shop.payment VALUES
  (1, 1, '2024-05-01 10:00:00+00', 19.90),
  (2, 1, '2024-05-01 10:00:04+00', 19.90),
  (3, 1, '2024-05-03 09:00:00+00', 5.10),
  (4, 2, '2024-05-02 12:00:00+00', 40.00);

INSERT INTO shop.page_view VALUES
  (1, 1, '2024-05-01 09:00+00', 'phone', '/'),
  (2, 1, '2024-05-01 09:10+00', 'phone', '/kettle'),
  (3, 1, '2024-05-01 09:55+00', 'desktop', '/basket'),
  (4, 2, '2024-05-02 11:50+00', 'desktop', '/teapot');
