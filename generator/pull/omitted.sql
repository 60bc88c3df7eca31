-- Schema penstock, the targets $1, and whatever cannot exist without them; then
-- each schema that this leaves empty.
WITH RECURSIVE omitted (classid, objid) AS (
  SELECT 'pg_namespace'::regclass::oid, oid FROM pg_namespace WHERE nspname = 'penstock'
  UNION
  SELECT 'pg_class'::regclass::oid, oid FROM pg_class WHERE oid = ANY ($1::oid[])
  UNION
  SELECT found.*
  FROM omitted o, LATERAL (
    SELECT classid, objid FROM pg_depend WHERE (refclassid, refobjid) = (o.classid, o.objid)
    UNION ALL -- the whole that this is part of, such as a rule's view
    SELECT refclassid, refobjid FROM pg_depend WHERE (classid, objid) = (o.classid, o.objid) AND deptype = 'i'
  ) found
)
SELECT o.classid, o.objid,
       CASE WHEN c.oid IS NOT NULL THEN format('%I.%I', n.nspname, c.relname) ELSE '' END,
       c.oid IS NOT NULL AND coalesce(pg_partition_root(c.oid), c.oid) <> ALL ($1)
FROM omitted o
LEFT JOIN (pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace)
  ON o.classid = 'pg_class'::regclass AND c.oid = o.objid
 AND c.relkind IN ('r', 'p', 'v', 'm', 'f') AND n.nspname <> 'penstock'
UNION ALL
SELECT n.tableoid, n.oid, '', false
FROM pg_namespace n
WHERE NOT EXISTS (SELECT FROM pg_depend
                  WHERE (refclassid, refobjid) = (n.tableoid, n.oid) AND (classid, objid) NOT IN (TABLE omitted))
