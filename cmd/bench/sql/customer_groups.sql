SELECT customer_id,
       max(sold_at) AS last_sale,
       count(DISTINCT product_id) AS products
FROM src.sale
WHERE customer_id IS NOT NULL
GROUP BY customer_id
