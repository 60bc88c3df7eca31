-- What moves with the tables $1: their parts, and all else in the schemas that match $2.
WITH RECURSIVE home AS (
  SELECT oid FROM pg_namespace
  WHERE nspname ~ ANY (ARRAY(SELECT jsonb_array_elements_text($2))) AND nspname !~ '^(pg_|(penstock|information_schema)$)'),
part (classid, objid) AS (
  SELECT 'pg_class'::regclass::oid, to_regclass(name)::oid FROM jsonb_array_elements_text($1) name WHERE to_regclass(name) IS NOT NULL
  UNION
  SELECT classid, objid FROM pg_depend
  WHERE refclassid = 'pg_namespace'::regclass AND refobjid IN (TABLE home)
    AND NOT EXISTS (SELECT FROM pg_class c WHERE (c.tableoid, c.oid) = (classid, objid) AND relkind IN ('r', 'p', 'f'))
  UNION
  SELECT d.classid, d.objid FROM part p JOIN pg_depend d ON (d.refclassid, d.refobjid) = (p.classid, p.objid)
  WHERE d.deptype IN ('a', 'i', 'P', 'S')
    AND NOT EXISTS (SELECT FROM pg_trigger t JOIN pg_proc f ON f.oid = t.tgfoid
                    WHERE (t.tableoid, t.oid) = (d.classid, d.objid) AND f.pronamespace = to_regnamespace('penstock'))),
relation AS (
  SELECT * FROM pg_class WHERE oid IN (
    SELECT objid FROM part WHERE classid = 'pg_class'::regclass
    UNION
    SELECT d.refobjid FROM part JOIN pg_depend d USING (classid, objid) -- what a default draws from
    WHERE classid = 'pg_attrdef'::regclass AND d.refclassid = 'pg_class'::regclass))
SELECT json_build_object(
  'objects', (SELECT json_agg(json_build_object('class', classid::bigint, 'oid', objid::bigint)) FROM part),
  'sequences', ARRAY(SELECT oid::regclass FROM relation WHERE relkind = 'S'),
  'unreadable', ARRAY(SELECT format('%1$I may not read sequence %2$s: GRANT SELECT ON %2$s TO %1$I;', current_user, oid::regclass)
                      FROM relation WHERE relkind = 'S' AND NOT has_table_privilege(oid, 'SELECT')),
  'populated', (SELECT json_object_agg(oid, oid::regclass) FROM relation WHERE relkind = 'm' AND relispopulated),
  'unsecured', ARRAY(SELECT oid::regclass FROM relation WHERE relkind IN ('r', 'p') AND NOT relrowsecurity),
  'unattached', EXISTS (SELECT FROM relation JOIN pg_index ON indexrelid = oid WHERE relkind = 'I' AND NOT indisvalid),
  'tables', (SELECT json_object_agg(oid, oid::regclass) FROM relation WHERE relkind IN ('r', 'p')),
  -- pg_dump stops at a table that it may not lock.
  'forbidden', ARRAY(SELECT format('"%s"."%s"', replace(nspname, '"', '""'), replace(relname, '"', '""'))
                     FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
                     WHERE relkind IN ('r', 'p') AND nspname !~ '^(pg_|penstock$|information_schema$)'
                       AND NOT (has_schema_privilege(n.oid, 'USAGE') AND has_table_privilege(c.oid, 'SELECT'))),
  'major', current_setting('server_version_num')::integer / 10000,
  'largeObjects', EXISTS (SELECT FROM pg_largeobject_metadata))
