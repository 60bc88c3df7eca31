SELECT r.review_id, p.name AS product, r.stars, r.body
FROM shop.review r
LEFT JOIN shop.product p USING (product_id)
