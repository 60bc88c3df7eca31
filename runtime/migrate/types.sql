-- The make-up of each enum, composite and domain that is not built in, by name.
SELECT json_object_agg(format('%s.%I', typnamespace::regnamespace, typname), CASE typtype
  WHEN 'e' THEN ARRAY(SELECT 'the label ' || enumlabel FROM pg_enum WHERE enumtypid = t.oid)
  WHEN 'd' THEN ARRAY['the base type ' || format_type(typbasetype, typtypmod)]
  ELSE ARRAY(SELECT format('the fields (%s)', string_agg(attname || ' ' || format_type(atttypid, atttypmod), ', ' ORDER BY attnum))
             FROM pg_attribute WHERE attrelid = typrelid AND attnum > 0 AND NOT attisdropped) END)
FROM pg_type t
WHERE oid >= 16384 AND typnamespace IS DISTINCT FROM to_regnamespace('penstock')
  AND (typtype IN ('e', 'd') OR EXISTS (SELECT FROM pg_class WHERE oid = typrelid AND relkind = 'c'))
  AND ($1::jsonb = 'null' OR $1::jsonb @> to_jsonb(oid::bigint))
