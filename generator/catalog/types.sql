-- A type, or a domain's base. Only built-in types have the same oid in every database.
WITH RECURSIVE chain (type) AS (
  SELECT $1::oid
  UNION ALL
  SELECT typbasetype FROM chain JOIN pg_type ON oid = type WHERE typtype = 'd')
SELECT n.nspname::text, t.typname::text,
       CASE WHEN t.oid < 10000 THEN t.oid ELSE 0 END,
       t.typsend = 'pg_catalog.textsend'::regproc,
       t.typtype = 'e',
       ARRAY(SELECT enumlabel::text FROM pg_enum WHERE enumtypid = t.oid ORDER BY enumsortorder),
       coalesce((SELECT e.oid FROM pg_type e WHERE e.oid = t.typelem AND e.typarray = t.oid), 0)
FROM chain
JOIN pg_type t ON t.oid = chain.type AND t.typtype <> 'd'
JOIN pg_namespace n ON n.oid = t.typnamespace
