-- The captured columns of source $1, and the query that unpacks its shadow table
-- into monitor.Change rows. That query takes a load, or '', and a limit.
SELECT coalesce(array_agg(c.name::text ORDER BY a.attnum, c.name), '{}'), format($query$
  SELECT json_build_object(
           'logged_at', s.logged_at, 'xid', s.xid::text, 'table', s.rel::regclass,
           'image', CASE s.sign WHEN 1 THEN 'new' WHEN -1 THEN 'old' ELSE 'gap' END,
           'values', CASE WHEN s.sign = 0 THEN '{}' ELSE ARRAY[%3$s]::text[] END)
  FROM (SELECT * FROM %1$s
        WHERE pg_visible_in_snapshot(xid, (SELECT pointer FROM penstock.load WHERE name = $1)) IS NOT TRUE
        ORDER BY logged_at, sign LIMIT $2) s,
       LATERAL (SELECT generate_series(1, greatest(s.images, 1)) AS n%2$s LIMIT $2) image
  ORDER BY s.logged_at, s.sign, image.n
  LIMIT $2$query$,
  penstock.shadow_table($1),
  string_agg(format(', unnest(s.%I) AS c%s', c.shadow_name, c.ordinality), ''),
  string_agg('image.c' || c.ordinality, ', ' ORDER BY a.attnum, c.name))
FROM penstock.captured_columns($1) WITH ORDINALITY c
LEFT JOIN pg_catalog.pg_attribute a ON a.attrelid = to_regclass($1) AND a.attname = c.name
HAVING penstock.shadow_table($1) IS NOT NULL
