-- The foreign keys from and to the tables $1, each as a shape.ForeignKey.
WITH member AS (
  SELECT unnest(root::oid || ARRAY(SELECT relid::oid FROM pg_partition_tree(root))) AS rel,
         ARRAY(SELECT relid::oid FROM pg_partition_ancestors(root)) AS ancestors
  FROM jsonb_array_elements_text($1::jsonb) name, to_regclass(name) root WHERE root IS NOT NULL)
SELECT json_agg(json_build_object(
  'oid', k.oid::bigint, 'object', format('foreign key %I of %s', conname, conrelid::regclass),
  'table', conrelid::regclass, 'references', confrelid::regclass,
  'columns', (SELECT string_agg(quote_ident(attname), ', ' ORDER BY array_position(conkey, attnum)) FROM pg_attribute WHERE attrelid = conrelid AND attnum = ANY (conkey)),
  'referenced', (SELECT string_agg(quote_ident(attname), ', ' ORDER BY array_position(confkey, attnum)) FROM pg_attribute WHERE attrelid = confrelid AND attnum = ANY (confkey)),
  'outgoing', outgoing, 'incoming', incoming,
  'acts', confdeltype <> 'a' OR confupdtype <> 'a', 'valid', convalidated, 'partitioned', c.relkind = 'p',
  'grant', CASE WHEN NOT pg_has_role(c.relowner, 'USAGE') THEN format('GRANT %s TO %I;', c.relowner::regrole, current_user) END,
  'drop', format('ALTER TABLE %s DROP CONSTRAINT %I', conrelid::regclass, conname),
  'add', format('ALTER TABLE %s ADD CONSTRAINT %I %s', conrelid::regclass, conname, pg_get_constraintdef(k.oid)),
  'validate', format('ALTER TABLE %s VALIDATE CONSTRAINT %I', conrelid::regclass, conname),
  'comment', format('COMMENT ON CONSTRAINT %I ON %s IS %L', conname, conrelid::regclass, obj_description(k.oid, 'pg_constraint'))
) ORDER BY conrelid::regclass::text, conname)
FROM pg_constraint k JOIN pg_class c ON c.oid = k.conrelid, LATERAL (
  SELECT conrelid IN (SELECT rel FROM member),
         confrelid IN (SELECT rel FROM member UNION SELECT unnest(ancestors) FROM member)) side (outgoing, incoming)
WHERE contype = 'f' AND conparentid = 0 AND (outgoing OR incoming)
