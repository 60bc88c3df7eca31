SELECT payment_id, customer_id, paid_at, amount
FROM shop.payment
