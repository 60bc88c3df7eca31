-- Fits a source's image type and trigger function to the columns that its
-- consumers need. It touches no trigger. The caller holds the locks.
CREATE OR REPLACE FUNCTION penstock.fit_capture(source text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  action text;
BEGIN
  -- Images that are already logged read NULL in an added field.
  FOR action IN
    SELECT CASE WHEN c.field IS NULL THEN format('DROP ATTRIBUTE %I', field)
                ELSE format('ADD ATTRIBUTE %I %s', field, field_type::regtype) END
    FROM penstock.captured_columns(source) c FULL JOIN penstock.image_fields(source) f USING (field, field_type)
    WHERE field_type IS NOT NULL AND (c.field IS NULL OR f.field IS NULL)
    ORDER BY c.field NULLS FIRST
  LOOP
    EXECUTE format('ALTER TYPE %s %s', penstock.image_type(source), action);
  END LOOP;

  EXECUTE penstock.trigger_function_sql(source);
  PERFORM penstock.restrict_capture(source);
  UPDATE penstock.source SET signature = penstock.capture_signature($1) WHERE name = $1;
END $$;
