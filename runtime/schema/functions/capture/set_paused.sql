CREATE OR REPLACE FUNCTION penstock.set_paused(source text, paused boolean) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  PERFORM penstock.claim_source(source);
  IF paused THEN CALL penstock.assert_no_migration(NULL, source); END IF;
  UPDATE penstock.source SET paused_at = CASE WHEN paused THEN coalesce(paused_at, now()) END WHERE name = $1;
  IF NOT FOUND THEN
    RAISE undefined_object USING MESSAGE = format('%s is not a captured source', source);
  END IF;
  IF NOT penstock.capture_installed(source) THEN
    PERFORM penstock.lock_politely(ARRAY[to_regclass(source)], '{SHARE ROW EXCLUSIVE}');
    PERFORM penstock.switch_triggers(source);
  END IF;
END $$;
