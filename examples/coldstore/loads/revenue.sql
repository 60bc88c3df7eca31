SELECT a.country, count(*) AS payments, sum(p.amount) AS revenue
FROM payment p
JOIN account a USING (account_id)
GROUP BY a.country
