-- The captured columns of source $1, the statements that fix how values print, and
-- the query that unpacks its shadow table into monitor.Change rows. That query
-- takes a load, or '', and a limit.
SELECT coalesce(array_agg(c.name::text ORDER BY a.attnum, c.name), '{}'),
  'SET LOCAL ' || array_to_string(penstock.text_settings(), '; SET LOCAL '),
  format($query$
  SELECT json_build_object(
           'logged_at', s.logged_at, 'xid', s.xid::text, 'table', s.rel::regclass,
           'image', CASE (i.image).sign WHEN 1 THEN 'new' WHEN -1 THEN 'old' ELSE 'gap' END,
           'values', CASE WHEN s.images IS NULL THEN '{}' ELSE ARRAY[%2$s]::text[] END)
  FROM (SELECT ctid, * FROM %1$s
        WHERE pg_visible_in_snapshot(xid, (SELECT pointer FROM penstock.load WHERE name = $1)) IS NOT TRUE
        ORDER BY logged_at, ctid LIMIT $2) s,
       LATERAL (SELECT generate_series(1, coalesce(s.images, 1)) AS n, unnest(s.batch) AS image LIMIT $2) i
  ORDER BY s.logged_at, s.ctid, i.n
  LIMIT $2$query$,
  penstock.shadow_table($1),
  string_agg(coalesce('(i.image).' || quote_ident(f.field), 'NULL') || '::text', ', ' ORDER BY a.attnum, c.name))
FROM penstock.captured_columns($1) c
LEFT JOIN penstock.image_fields($1) f USING (field)
LEFT JOIN pg_catalog.pg_attribute a ON a.attrelid = to_regclass($1) AND a.attname = c.name
HAVING penstock.shadow_table($1) IS NOT NULL
