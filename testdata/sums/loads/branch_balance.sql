SELECT a.branch, count(*) AS postings, sum(p.amount) AS balance
FROM posting p
JOIN account a USING (account_id)
GROUP BY a.branch
