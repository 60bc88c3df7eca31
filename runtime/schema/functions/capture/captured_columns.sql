-- The columns that a source's consumers need, and the field of an image that holds
-- each. Common types are kept as they are, which is the cheapest for writers. The
-- rest become text, so that an image depends on no type of the application's.
-- Both types are NULL if the source has lost the column.
CREATE OR REPLACE FUNCTION penstock.captured_columns(source text)
RETURNS TABLE (name name, type oid, field name, field_type oid)
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  common CONSTANT regtype[] := '{boolean, int2, int4, int8, numeric, real, float8, money, text, varchar, bytea, uuid, jsonb,
                                 date, time, timestamp, timestamptz, interval}';
BEGIN
  RETURN QUERY
  SELECT c, t, CASE WHEN c ~ '^sign_*$' THEN (c || '_')::name ELSE c END,
         CASE WHEN t = ANY (common) THEN t WHEN t IS NOT NULL THEN 'text'::regtype::oid END
  FROM (SELECT c, (SELECT atttypid FROM pg_attribute WHERE attrelid = to_regclass($1) AND attname = c) AS t
        FROM (SELECT DISTINCT unnest(columns) FROM penstock.consumer k WHERE k.source = $1) wanted (c) OFFSET 0) typed
  ORDER BY 1;
END $$;
