# Tenant 1 has left. Rows with no tenant stay.
kind: rewrite
table: public.reading
delete_where: tenant = 1
