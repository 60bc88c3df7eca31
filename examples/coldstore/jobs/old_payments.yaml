kind: archive
table: public.payment
where: paid_on < '2024-01-01'
to: ./archive
