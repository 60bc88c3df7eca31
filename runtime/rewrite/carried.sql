-- What hangs on the table $1 and a swap does not carry over, but a statement makes
-- again, each as a shape.Detour. Whatever is missing here keeps the swap from happening.
WITH detour (object, lift, restore) AS (
  SELECT format('the default of %I', attname), format('ALTER TABLE %s ALTER %I DROP DEFAULT', rel, attname),
         ARRAY[format('ALTER TABLE %s ALTER %I SET DEFAULT %s', rel, attname, pg_get_expr(adbin, adrelid))]
  FROM to_regclass($1::jsonb #>> '{}') rel JOIN pg_attrdef ON adrelid = rel JOIN pg_attribute ON (attrelid, attnum) = (adrelid, adnum)
  WHERE attgenerated = ''
  UNION ALL
  SELECT format('sequence %s', objid::regclass), format('ALTER SEQUENCE %s OWNED BY NONE', objid::regclass),
         ARRAY[format('ALTER SEQUENCE %s OWNED BY %s.%I', objid::regclass, rel, attname)]
  FROM to_regclass($1::jsonb #>> '{}') rel JOIN pg_attribute ON attrelid = rel
  JOIN pg_depend ON (classid, refclassid, refobjid, refobjsubid, deptype) = ('pg_class'::regclass, 'pg_class'::regclass, attrelid, attnum, 'a')
  JOIN pg_sequence ON seqrelid = objid
  UNION ALL
  SELECT format('check %I', conname), format('ALTER TABLE %s DROP CONSTRAINT %I', rel, conname),
         ARRAY[format('ALTER TABLE %s ADD CONSTRAINT %I %s', rel, conname, pg_get_constraintdef(k.oid)),
               format('COMMENT ON CONSTRAINT %I ON %s IS %L', conname, rel, obj_description(k.oid, 'pg_constraint'))]
  FROM to_regclass($1::jsonb #>> '{}') rel JOIN pg_constraint k ON conrelid = rel
  WHERE contype = 'c' AND coninhcount = 0
  UNION ALL
  SELECT format('trigger %I', tgname), format('DROP TRIGGER %I ON %s', tgname, rel),
         ARRAY[pg_get_triggerdef(t.oid),
               format('ALTER TABLE %s %s TRIGGER %I', rel,
                      CASE tgenabled WHEN 'D' THEN 'DISABLE' WHEN 'A' THEN 'ENABLE ALWAYS' WHEN 'R' THEN 'ENABLE REPLICA' ELSE 'ENABLE' END, tgname),
               format('COMMENT ON TRIGGER %I ON %s IS %L', tgname, rel, obj_description(t.oid, 'pg_trigger'))]
  FROM to_regclass($1::jsonb #>> '{}') rel JOIN pg_trigger t ON tgrelid = rel JOIN pg_proc p ON p.oid = tgfoid
  -- A migration's freeze stays, and refuses the rewrite.
  WHERE tgconstraint = 0 AND tgparentid = 0 AND has_function_privilege(p.oid, 'EXECUTE')
    AND (p.pronamespace::regnamespace::text, p.proname) <> ('penstock', 'refuse_write')
    AND NOT EXISTS (SELECT FROM pg_depend WHERE (classid, objid) = (t.tableoid, t.oid) AND deptype NOT IN ('a', 'n')))
SELECT json_agg(json_build_object('object', object, 'exclusive', true, 'lift', lift, 'restore', restore) ORDER BY object) FROM detour
