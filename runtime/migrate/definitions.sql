-- How the objects $1 are defined, each as a definition, by name. pg_dump writes
-- defaults and checks inside their table, so those come with statements of their own.
SELECT json_object_agg(i.type || ' ' || i.identity, d)
FROM jsonb_to_recordset($1) o (class oid, oid oid), pg_identify_object(o.class, o.oid, 0) i, LATERAL (
  SELECT pg_get_expr(adbin, adrelid), adrelid::regclass,
         CASE WHEN attgenerated = '' THEN format('ALTER TABLE ONLY %s ALTER %I SET DEFAULT %s', adrelid::regclass, attname, pg_get_expr(adbin, adrelid)) END, NULL
  FROM pg_attrdef a JOIN pg_attribute ON (attrelid, attnum) = (adrelid, adnum) WHERE (a.tableoid, a.oid) = (o.class, o.oid)
  UNION ALL
  SELECT pg_get_constraintdef(k.oid), conrelid::regclass,
         CASE WHEN separable THEN format('ALTER TABLE %s ADD CONSTRAINT %I %s NOT VALID', conrelid::regclass, conname, pg_get_constraintdef(k.oid)) END,
         CASE WHEN separable THEN format('ALTER TABLE %s VALIDATE CONSTRAINT %I', conrelid::regclass, conname) END
  FROM pg_constraint k, LATERAL (SELECT contype = 'c' AND convalidated AND coninhcount = 0) s (separable)
  WHERE (k.tableoid, k.oid) = (o.class, o.oid) AND conrelid <> 0 AND contype IN ('c', 'f', 'p', 'u', 'x')
  UNION ALL
  -- Each version of PostgreSQL prints a view in its own way.
  SELECT CASE WHEN relkind IN ('i', 'I') THEN pg_get_indexdef(c.oid) WHEN $2::jsonb::integer = current_setting('server_version_num')::integer / 10000 THEN pg_get_viewdef(c.oid) END, NULL, NULL, NULL
  FROM pg_class c WHERE (c.tableoid, c.oid) = (o.class, o.oid) AND relkind IN ('i', 'I', 'v', 'm')
  UNION ALL
  SELECT prosrc, NULL, NULL, NULL FROM pg_proc f WHERE (f.tableoid, f.oid) = (o.class, o.oid)
  UNION ALL
  SELECT pg_get_triggerdef(t.oid), NULL, NULL, NULL FROM pg_trigger t WHERE (t.tableoid, t.oid) = (o.class, o.oid) AND NOT tgisinternal
  UNION ALL
  SELECT concat_ws(' ', polcmd, polpermissive, pg_get_expr(polqual, polrelid), pg_get_expr(polwithcheck, polrelid)), NULL, NULL, NULL
  FROM pg_policy p WHERE (p.tableoid, p.oid) = (o.class, o.oid)
) d (text, "table", make, validate)
