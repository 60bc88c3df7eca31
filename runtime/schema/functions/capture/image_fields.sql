-- The fields that a source's images have now, apart from the sign.
CREATE OR REPLACE FUNCTION penstock.image_fields(source text) RETURNS TABLE (number smallint, field name, field_type oid)
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  image CONSTANT oid := penstock.image_type(source);
BEGIN
  RETURN QUERY SELECT attnum, attname, atttypid FROM pg_attribute
  WHERE attrelid = (SELECT typrelid FROM pg_type WHERE oid = image) AND attnum > 1 AND NOT attisdropped ORDER BY attnum;
END $$;
