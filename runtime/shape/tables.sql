-- The tables that the patterns $1 match, each as a shape.Table. Partitions are
-- found only where $2 is true. A type is judged by its parts.
SELECT json_agg(json_build_object(
  'schema', n.nspname, 'name', c.relname,
  'partitioned', c.relkind = 'p',
  'parent', c.relkind = 'r' AND EXISTS (SELECT FROM pg_inherits WHERE inhparent = c.oid),
  'inTree', c.relkind = 'p' OR EXISTS (SELECT FROM pg_inherits WHERE c.oid IN (inhrelid, inhparent)),
  'relatives', ARRAY(
    WITH RECURSIVE above (id) AS (SELECT c.oid UNION SELECT inhparent FROM above JOIN pg_inherits ON inhrelid = id)
    SELECT format('%s.%I', relnamespace::regnamespace, relname) FROM pg_class
    WHERE oid <> c.oid AND oid = ANY (ARRAY(TABLE above UNION SELECT relid FROM pg_partition_tree(c.oid))) ORDER BY 1),
  'columns', (
    SELECT json_agg(json_build_object(
      'name', a.attname,
      'type', CASE WHEN t.typnamespace = 'pg_catalog'::regnamespace OR NOT pg_type_is_visible(t.oid) THEN ''
                   ELSE t.typnamespace::regnamespace || '.' END || format_type(t.oid, a.atttypmod),
      'collation', (SELECT format('%s.%I', collnamespace::regnamespace, collname) FROM pg_collation
                    WHERE oid = a.attcollation AND oid <> t.typcollation),
      'unlimited', CASE WHEN base.typnamespace = 'pg_catalog'::regnamespace OR NOT pg_type_is_visible(base.oid) THEN ''
                        ELSE base.typnamespace::regnamespace || '.' END || format_type(base.oid, -1),
      'stored', coalesce(base.native, 'text'), 'spelled', base.native IS NULL,
      'notNull', a.attnotnull, 'generated', a.attgenerated <> '', 'identity', a.attidentity = 'a',
      'exact', t.oid = ANY ('{bool, int2, int4, int8, date, time, timestamp, timestamptz, uuid, bytea}'::regtype[]),
      'textual', t.oid <> ALL ('{bool, int2, int4, int8, numeric, text, varchar, date, timestamp, timestamptz, uuid, jsonb}'::regtype[]) AND EXISTS (
        WITH RECURSIVE part (type) AS (
          SELECT a.atttypid
          UNION
          SELECT unnest(ARRAY[p.typelem, p.typbasetype]
                        || ARRAY(SELECT atttypid FROM pg_attribute WHERE attrelid = p.typrelid AND attnum > 0)
                        || ARRAY(SELECT rngsubtype FROM pg_range WHERE p.oid IN (rngtypid, rngmultitypid)))
          FROM part JOIN pg_type p ON p.oid = part.type)
        SELECT FROM part JOIN pg_type p ON p.oid = part.type
        WHERE p.typreceive = 0 OR p.typname ~ '^reg' AND p.typnamespace = 'pg_catalog'::regnamespace)
    ) ORDER BY a.attnum)
    FROM pg_attribute a JOIN pg_type t ON t.oid = a.atttypid, LATERAL (
      WITH RECURSIVE under (type, modifier) AS (
        SELECT a.atttypid, a.atttypmod
        UNION ALL
        SELECT typbasetype, typtypmod FROM under JOIN pg_type ON oid = type WHERE typtype = 'd')
      SELECT oid, typnamespace, CASE
        WHEN oid = ANY ('{bool, int2, int4, int8, float4, float8, date, time, timestamp, timestamptz, uuid, bytea, json, jsonb}'::regtype[])
          THEN format_type(oid, NULL)
        WHEN oid = ANY ('{text, varchar, bpchar}'::regtype[]) THEN 'text'
        -- A modifier holds the precision and, in its low half, the scale.
        WHEN oid = 'numeric'::regtype AND (modifier - 4) >> 16 BETWEEN greatest(1, (modifier - 4) & 65535) AND 38 THEN format_type(oid, modifier)
        END AS native
      FROM under JOIN pg_type ON oid = type WHERE typtype <> 'd') base
    WHERE a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped),
  'keys', (
    SELECT json_agg(k.names ORDER BY NOT i.indisprimary, i.indnkeyatts, k.names)
    FROM pg_index i, LATERAL (
      SELECT array_agg(attname ORDER BY place) AS names, bool_and(attnotnull AND attgenerated = '' AND opcdefault AND collation_id = attcollation) AS usable
      FROM unnest(i.indkey[:i.indnkeyatts - 1], i.indclass, i.indcollation) WITH ORDINALITY part (attnum, class, collation_id, place)
      JOIN pg_attribute a ON (a.attrelid, a.attnum) = (c.oid, part.attnum)
      JOIN pg_opclass o ON o.oid = part.class) k
    WHERE i.indrelid = c.oid AND i.indisunique AND i.indisvalid AND i.indpred IS NULL AND i.indexprs IS NULL AND k.usable),
  'unique', ARRAY(
    SELECT DISTINCT a.attname FROM pg_index i JOIN pg_attribute a ON a.attrelid = i.indrelid AND a.attnum > 0
    WHERE i.indrelid = ANY (c.oid || ARRAY(SELECT relid::oid FROM pg_partition_tree(c.oid))) AND (i.indisunique OR i.indisexclusion)
      AND (a.attnum = ANY (i.indkey) OR i.indexprs IS NOT NULL OR i.indpred IS NOT NULL
           OR EXISTS (SELECT FROM pg_attribute WHERE attrelid = i.indrelid AND attnum = ANY (i.indkey) AND attgenerated <> '')))
) ORDER BY n.nspname, c.relname)
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE c.relkind IN ('r', 'p') AND ($2::jsonb = 'true' OR NOT c.relispartition)
  AND n.nspname !~ '^(pg_|(penstock|information_schema)$)'
  AND EXISTS (SELECT FROM jsonb_to_recordset($1::jsonb) pattern (schema text, "table" text) WHERE n.nspname ~ pattern.schema AND c.relname ~ pattern."table")
  AND NOT EXISTS (SELECT FROM pg_depend WHERE (classid, objid, deptype) = (c.tableoid, c.oid, 'e'))
