-- The indexes of the tables $1 that their definition and comment describe whole, and
-- on which nothing but a foreign key depends, each as a shape.Index.
SELECT json_agg(json_build_object(
  'object', format('index %s', c.oid::regclass), 'exclusive', true, 'constraint', k.oid::bigint,
  'lift', CASE WHEN k.oid IS NULL THEN format('DROP INDEX %s', c.oid::regclass)
               ELSE format('ALTER TABLE %s DROP CONSTRAINT %I', i.indrelid::regclass, k.conname) END,
  'restore', pg_get_indexdef(c.oid) || CASE WHEN k.oid IS NOT NULL THEN ARRAY[
    format('ALTER TABLE ONLY %s ADD CONSTRAINT %I %s USING INDEX %I%s%s', i.indrelid::regclass, k.conname,
           CASE k.contype WHEN 'p' THEN 'PRIMARY KEY' ELSE 'UNIQUE' END, c.relname,
           CASE WHEN k.condeferrable THEN ' DEFERRABLE' END, CASE WHEN k.condeferred THEN ' INITIALLY DEFERRED' END),
    format('COMMENT ON CONSTRAINT %I ON %s IS %L', k.conname, i.indrelid::regclass, obj_description(k.oid, 'pg_constraint'))] END
    || format('COMMENT ON INDEX %s IS %L', c.oid::regclass, obj_description(c.oid, 'pg_class'))
) ORDER BY c.oid)
FROM jsonb_array_elements_text($1::jsonb) name, to_regclass(name) root, pg_index i JOIN pg_class c ON c.oid = i.indexrelid
LEFT JOIN pg_constraint k ON (k.conrelid, k.conindid) = (i.indrelid, c.oid) AND k.contype IN ('p', 'u')
WHERE i.indrelid = ANY (root::oid || ARRAY(SELECT relid::oid FROM pg_partition_tree(root)))
  AND c.relkind = 'i' AND NOT c.relispartition AND c.reltablespace = 0 AND current_setting('default_tablespace') = ''
  AND i.indisvalid AND NOT (i.indisclustered OR i.indisreplident OR i.indisexclusion) AND has_schema_privilege(c.relnamespace, 'CREATE')
  AND NOT EXISTS (SELECT FROM pg_attribute WHERE attrelid = c.oid AND attstattarget >= 0)
  AND NOT EXISTS (SELECT FROM pg_depend WHERE (refclassid, refobjid) = (c.tableoid, c.oid) AND classid <> 'pg_constraint'::regclass)
  AND NOT EXISTS (SELECT FROM pg_depend WHERE (refclassid, refobjid) = (k.tableoid, k.oid) AND deptype <> 'i')
  AND NOT EXISTS (SELECT FROM pg_depend WHERE (classid, objid) = (c.tableoid, c.oid) AND deptype NOT IN ('a', 'n') AND refobjid IS DISTINCT FROM k.oid)
