-- The indexes of the table $1 that their definition and comment describe whole,
-- and on which nothing depends, each as a shape.Detour.
SELECT json_agg(json_build_object(
  'object', format('index %s', c.oid::regclass), 'exclusive', true, 'lift', format('DROP INDEX %s', c.oid::regclass),
  'restore', ARRAY[pg_get_indexdef(c.oid), format('COMMENT ON INDEX %s IS %L', c.oid::regclass, obj_description(c.oid, 'pg_class'))]
) ORDER BY c.oid)
FROM to_regclass($1::jsonb #>> '{}') root, pg_index i JOIN pg_class c ON c.oid = i.indexrelid
WHERE i.indrelid = ANY (root::oid || ARRAY(SELECT relid::oid FROM pg_partition_tree(root)))
  AND c.relkind = 'i' AND NOT c.relispartition AND c.reltablespace = 0 AND current_setting('default_tablespace') = ''
  AND i.indisvalid AND NOT i.indisclustered AND NOT i.indisreplident AND has_schema_privilege(c.relnamespace, 'CREATE')
  AND NOT EXISTS (SELECT FROM pg_attribute WHERE attrelid = c.oid AND attstattarget >= 0)
  AND NOT EXISTS (SELECT FROM pg_depend WHERE (refclassid, refobjid) = (c.tableoid, c.oid))
  AND NOT EXISTS (SELECT FROM pg_depend WHERE (classid, objid) = (c.tableoid, c.oid) AND deptype NOT IN ('a', 'n'))
