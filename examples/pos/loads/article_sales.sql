SELECT day, store, article, sum(quantity) AS quantity, sum(amount) AS revenue, count(*) AS lines
FROM receipt_line
WHERE NOT voided
GROUP BY day, store, article
