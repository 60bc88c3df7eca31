-- What view $1 reads, itself or through other views: each relation with its
-- columns, and for each view the tree in which its functions are named.
WITH RECURSIVE reads (relation, attnum, direct) AS (
  SELECT $1::oid, 0, false
  UNION
  SELECT d.refobjid, d.refobjsubid, reads.relation = $1
  FROM reads
  JOIN pg_class v ON v.oid = reads.relation AND v.relkind = 'v'
  JOIN pg_rewrite r ON r.ev_class = v.oid AND r.ev_type = '1'
  JOIN pg_depend d ON d.classid = r.tableoid AND d.objid = r.oid AND d.refclassid = v.tableoid AND d.refobjid <> v.oid)
SELECT c.oid, bool_or(direct),
       coalesce(array_agg(DISTINCT a.attname::text) FILTER (WHERE a.attname IS NOT NULL), '{}'),
       coalesce((SELECT ev_action::text FROM pg_rewrite WHERE ev_class = c.oid AND ev_type = '1' AND c.relkind = 'v'), '')
FROM reads
JOIN pg_class c ON c.oid = relation AND c.relkind IN ('r', 'p', 'v', 'm', 'f', 'S')
LEFT JOIN pg_attribute a ON a.attrelid = relation AND a.attnum = reads.attnum
GROUP BY c.oid, c.relkind
