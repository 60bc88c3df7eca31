-- What depends on target and would not survive a swap. The kinds that do survive
-- are listed, so a kind that is unknown here is never lost.
CREATE OR REPLACE FUNCTION penstock.swap_lost_dependents(target regclass, fresh regclass)
RETURNS SETOF text LANGUAGE plpgsql STABLE
SET search_path = pg_catalog, pg_temp
AS $$
BEGIN
  RETURN QUERY
  -- fate says what becomes of a dependent: it goes with the table, or is rebuilt
  -- on columns of the same names.
  WITH known (classid, objid, fate) AS (
    SELECT 'pg_class'::regclass, unnest(ARRAY[c.oid, c.reltoastrelid, i.indexrelid]), 'goes'
    FROM pg_class c LEFT JOIN pg_index i ON i.indrelid = c.reltoastrelid WHERE c.oid = target
    UNION ALL
    SELECT 'pg_type'::regclass, unnest(ARRAY[t.oid, t.typarray]), 'goes'
    FROM pg_class c JOIN pg_type t ON t.oid = c.reltype WHERE c.oid = target
    UNION ALL
    SELECT 'pg_trigger'::regclass, t.oid, 'goes' FROM pg_trigger t JOIN pg_proc p ON p.oid = t.tgfoid
    WHERE t.tgrelid = target AND p.pronamespace = 'penstock'::regnamespace
    UNION ALL
    SELECT 'pg_class'::regclass, i.id, CASE WHEN i.ours THEN 'goes' ELSE 'rebuilt' END
    FROM penstock.swap_indexes(target) i JOIN pg_index ON indexrelid = i.id
    WHERE indisvalid AND NOT EXISTS (SELECT FROM pg_constraint WHERE conrelid = target AND conindid = i.id)
    UNION ALL
    SELECT 'pg_constraint'::regclass, oid, 'goes' FROM pg_constraint -- NOT NULL is copied by column
    WHERE conrelid = target AND contype = 'n'
    UNION ALL
    SELECT 'pg_policy'::regclass, oid, 'rebuilt' FROM pg_policy WHERE polrelid = target
    UNION ALL
    SELECT 'pg_rewrite'::regclass, rule, 'rebuilt' FROM penstock.swap_views(target)
  )
  SELECT coalesce((SELECT pg_describe_object('pg_class'::regclass, ev_class, 0) FROM pg_rewrite
                   WHERE tableoid = d.classid AND oid = d.objid AND rulename = '_RETURN'),
                  pg_describe_object(d.classid, d.objid, d.objsubid))
         || CASE WHEN k.fate IS NULL THEN '' ELSE format(', which uses the dropped column %I', t.name) END
  FROM known part
  CROSS JOIN LATERAL (SELECT * FROM pg_depend WHERE refclassid = part.classid AND refobjid = part.objid OFFSET 0) d
  LEFT JOIN known k ON (k.classid, k.objid) = (d.classid, d.objid)
  LEFT JOIN penstock.swap_columns(target) t ON d.refobjid = target AND t.attnum = d.refobjsubid
  LEFT JOIN penstock.swap_columns(fresh) f ON f.name = t.name
  WHERE part.objid <> 0
    AND (k.fate IS NULL OR k.fate <> 'goes' AND t.name IS NOT NULL AND f.name IS NULL);
END
$$;
