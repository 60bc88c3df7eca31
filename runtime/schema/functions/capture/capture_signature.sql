-- Sums up a source's trigger function and all that it was written for.
CREATE OR REPLACE FUNCTION penstock.capture_signature(source text) RETURNS text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN (SELECT encode(sha256(convert_to(concat(
    (SELECT (prosrc, proconfig, prosecdef) FROM pg_proc
     WHERE proname = s.trigger_function AND pronamespace = 'penstock'::regnamespace),
    (SELECT pg_get_userbyid(relowner) FROM pg_class WHERE oid = to_regclass($1) AND relkind = 'p'),
    ARRAY(SELECT c::text FROM penstock.captured_columns($1) c),
    ARRAY(SELECT f::text FROM penstock.image_fields($1) f),
    ARRAY(SELECT attname FROM pg_attribute
          WHERE attrelid = to_regclass(format('penstock.%I', s.shadow)) AND attnum > 0 AND NOT attisdropped
          ORDER BY attnum)), getdatabaseencoding())), 'hex')
  FROM penstock.source s WHERE name = $1);
END $$;
