-- Registers a load as a consumer, and takes the locks for what remains to be
-- installed: 'nothing', the 'columns', or 'everything'. In the last case it also
-- drops the triggers that no longer belong.
CREATE OR REPLACE FUNCTION penstock.register_consumer(
  load text, source text, columns name[], shadow name, trigger_function name, triggers name[]) RETURNS text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  installed boolean;
  strays oid[];
  stray_tables regclass[];
BEGIN
  PERFORM penstock.claim_source(source);
  PERFORM penstock.assert_capturable(source, columns);
  installed := penstock.capture_installed(source);

  INSERT INTO penstock.source (name, shadow, trigger_function)
  SELECT source, shadow, trigger_function
  EXCEPT SELECT s.name, s.shadow, s.trigger_function FROM penstock.source s;
  INSERT INTO penstock.consumer (load, source, columns, acknowledged, cluster)
  SELECT load, source, columns, pg_current_snapshot(), system_identifier FROM pg_control_system()
  ON CONFLICT ON CONSTRAINT consumer_pkey DO UPDATE SET columns = excluded.columns;

  IF installed AND penstock.capture_installed(source) THEN
    -- Replacing the function by itself clears plans that an ALTER TABLE left stale.
    EXECUTE pg_get_functiondef(format('penstock.%I()', trigger_function)::regprocedure);
    RETURN 'nothing';
  END IF;

  SELECT array_agg(oid), array_agg(DISTINCT tgrelid) INTO strays, stray_tables FROM penstock.installed_triggers(source)
  WHERE NOT installed AND tgparentid = 0
    AND (tgname <> ALL (triggers) OR (tgrelid, tgtype) NOT IN (SELECT rel, type FROM penstock.wanted_triggers(source)));
  PERFORM penstock.lock_capture(ARRAY[source], stray_tables);
  PERFORM penstock.drop_triggers(strays);
  RETURN CASE WHEN installed THEN 'columns' ELSE 'everything' END;
END $$;
