-- One relation. Columns are counted from 0, without those that were dropped.
WITH place AS (
  SELECT attnum, attcollation, row_number() OVER (ORDER BY attnum) - 1 AS place
  FROM pg_attribute WHERE attrelid = $1 AND attnum > 0 AND NOT attisdropped),
index AS (
  SELECT i.*, ARRAY(SELECT place FROM unnest(indkey[: indnkeyatts - 1]) k JOIN place ON attnum = k ORDER BY 1) AS places
  FROM pg_index i WHERE indrelid = $1 AND indisvalid AND indpred IS NULL)
SELECT CASE WHEN c.relpersistence = 't' THEN 'pg_temp' ELSE n.nspname::text END, c.relname::text,
       CASE WHEN c.relpersistence = 'u' THEN 'u' ELSE c.relkind::text END,
       c.relkind = 'p' OR EXISTS (SELECT FROM pg_inherits WHERE $1 IN (inhrelid, inhparent)),
       pg_table_is_visible(c.oid),
       (SELECT coalesce(json_agg(json_build_object('columns', places, 'primary', indisprimary, 'nullsEqual', indnullsnotdistinct)
                                 ORDER BY NOT indisprimary, cardinality(places), places), '[]')
        FROM index
        -- An inheritance parent's index says nothing of its children, and another
        -- collation or operator class has another idea of what is equal.
        WHERE indisunique AND indexprs IS NULL AND (c.relkind = 'p' OR NOT c.relhassubclass)
          AND NOT EXISTS (SELECT FROM unnest(indkey, indclass, indcollation) k (attnum, class, collation_id)
                          JOIN place USING (attnum) JOIN pg_opclass o ON o.oid = class
                          WHERE NOT o.opcdefault OR collation_id <> attcollation)),
       ARRAY(SELECT place FROM index JOIN place ON attnum = indkey[0])
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE c.oid = $1
