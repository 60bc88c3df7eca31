-- Fits a source's shadow table and trigger function to the columns that its
-- consumers need. It touches no trigger. The caller holds the locks.
CREATE OR REPLACE FUNCTION penstock.fit_capture(source text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  shadow CONSTANT regclass := penstock.shadow_table(source);
  wanted CONSTANT name[] := ARRAY(SELECT shadow_name FROM penstock.captured_columns(source));
  present CONSTANT name[] := ARRAY(SELECT attname FROM pg_attribute WHERE attrelid = shadow AND atttypid = 'text[]'::regtype ORDER BY attnum);
  c name;
BEGIN
  -- More might not fit in a page, and the application's write would fail.
  IF cardinality(wanted) > 350 THEN
    RAISE too_many_columns USING
      MESSAGE = format('loads read %s columns of %s, and at most 350 can be captured', cardinality(wanted), source);
  END IF;
  FOREACH c IN ARRAY present || wanted LOOP
    IF c <> ALL (wanted) THEN
      EXECUTE format('ALTER TABLE %s DROP %I', shadow, c);
    ELSIF c <> ALL (present) THEN
      EXECUTE format('ALTER TABLE %s ADD %I text[]', shadow, c);
    END IF;
  END LOOP;
  -- Images are read once and deleted, so compressing them does not pay.
  FOREACH c IN ARRAY wanted LOOP
    EXECUTE format('ALTER TABLE %s ALTER %I SET STORAGE EXTERNAL', shadow, c);
  END LOOP;

  EXECUTE penstock.trigger_function_sql(source);
  PERFORM penstock.restrict_capture(source);
  UPDATE penstock.source SET signature = penstock.capture_signature($1) WHERE name = $1;
END $$;
