-- Each source as a monitor.Source, once for each method by which it is read.
WITH backlog AS (
  SELECT b.source, array_agg(l.name ORDER BY l.name COLLATE "C") AS consumers,
         max(b.images) AS images, bool_or(b.truncated) AS truncated, min(b.oldest) AS oldest
  FROM penstock.load l, penstock.backlog(l.name) b
  GROUP BY b.source
)
SELECT json_build_object(
         'source', s.name, 'method', 'trigger', 'consumers', coalesce(b.consumers, '{}'),
         'state', CASE WHEN s.paused_at IS NOT NULL THEN 'paused'
                       WHEN penstock.capture_intact(s.name) THEN 'active' ELSE 'broken' END,
         'paused_at', s.paused_at, 'images', b.images, 'truncated', b.truncated, 'oldest', b.oldest,
         'age_seconds', floor(extract(epoch FROM clock_timestamp() - b.oldest)))
FROM penstock.source s LEFT JOIN backlog b ON b.source = s.name
UNION ALL
SELECT json_build_object(
         'source', p ->> 'source', 'method', p ->> 'method', 'state', 'active',
         'consumers', array_agg(l.name ORDER BY l.name COLLATE "C"))
FROM penstock.load l, jsonb_path_query(l.polled, 'lax $[*] ? (exists (@.source))') p
GROUP BY p ->> 'source', p ->> 'method'
