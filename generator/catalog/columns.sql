-- A relation's columns, each as a query.Column. A type is judged by its parts:
-- a domain's base, an array's element, a range's subtype and a row's fields.
SELECT a.attname::text AS name,
       CASE WHEN t.typnamespace = 'pg_catalog'::regnamespace OR NOT pg_type_is_visible(t.oid) THEN ''
            ELSE t.typnamespace::regnamespace || '.' END || format_type(t.oid, a.atttypmod) AS type,
       coalesce((SELECT format_type(oid, NULL) FROM pg_type WHERE oid = t.typbasetype), '') AS base,
       coalesce((SELECT format('%s.%I', collnamespace::regnamespace, collname) FROM pg_collation
                 WHERE oid = a.attcollation AND oid <> t.typcollation), '') AS collation,
       a.attnotnull AND (SELECT relkind IN ('r', 'p') AND NOT (relkind = 'r' AND relhassubclass) FROM pg_class WHERE oid = $1)
         AND NOT EXISTS (SELECT FROM pg_constraint WHERE conrelid = $1 AND contype = 'n' AND NOT convalidated AND conkey = ARRAY[a.attnum])
         AS not_null,
       t.typnamespace = 'pg_catalog'::regnamespace AS builtin,
       parts.exact AND coalesce((SELECT collisdeterministic FROM pg_collation WHERE oid = a.attcollation), true) AS exact,
       t.typcategory = 'A' AS array,
       parts.comparable, parts.narrow,
       parts.opaque OR a.attgenerated = 'v' AS opaque
FROM pg_attribute a
JOIN pg_type t ON t.oid = a.atttypid,
LATERAL (
  WITH RECURSIVE part (type, modifier) AS (
    SELECT a.atttypid, a.atttypmod
    UNION
    SELECT inside.* FROM part JOIN pg_type p ON p.oid = part.type, LATERAL (
      SELECT p.typbasetype, p.typtypmod WHERE p.typtype = 'd'
      UNION ALL SELECT p.typelem, part.modifier WHERE p.typcategory = 'A' AND p.typelem <> 0
      UNION ALL SELECT rngsubtype, -1 FROM pg_range WHERE p.oid IN (rngtypid, rngmultitypid)
      UNION ALL SELECT atttypid, atttypmod FROM pg_attribute WHERE attrelid = p.typrelid AND attnum > 0 AND NOT attisdropped) inside)
  SELECT bool_and(p.typtype <> 'b' OR p.typcategory = 'A' OR p.oid = ANY ('{bool, int2, int4, int8, text, varchar, name, date, time, timestamp,
                                                     timestamptz, uuid, bytea, oid, money}'::regtype[])
                  OR p.oid = ANY ('{numeric, bpchar}'::regtype[]) AND modifier >= 0) AS exact,
         bool_and(p.typtype <> 'b' OR p.typcategory = 'A' OR EXISTS (
           SELECT FROM pg_opclass c JOIN pg_am m ON m.oid = c.opcmethod
           WHERE m.amname = 'btree' AND c.opcdefault AND (c.opcintype = p.oid OR EXISTS (
             SELECT FROM pg_cast WHERE castsource = p.oid AND casttarget = c.opcintype AND castmethod = 'b' AND castcontext = 'i'))))
           AS comparable,
         bool_and(p.typtype = 'd' OR p.typlen > 0 OR p.oid = 'numeric'::regtype
                  OR p.oid = ANY ('{varchar, bpchar}'::regtype[]) AND modifier BETWEEN 0 AND 104) AS narrow,
         bool_or(p.oid = 'money'::regtype OR p.typname ~ '^reg' AND p.typnamespace = 'pg_catalog'::regnamespace
                 OR part.type = 'bpchar'::regtype AND modifier < 0) AS opaque
  FROM part JOIN pg_type p ON p.oid = part.type
) parts
WHERE a.attrelid = $1 AND a.attnum > 0 AND NOT a.attisdropped
ORDER BY a.attnum
