kind: rewrite
table: public.reading
where: tenant = 2
convert: {tenant: "tenant + 100"}
