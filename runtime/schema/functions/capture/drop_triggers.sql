-- The caller holds the locks. A partition's clone goes with its parent's trigger.
CREATE OR REPLACE FUNCTION penstock.drop_triggers(triggers oid[]) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  t record;
BEGIN
  FOR t IN SELECT tgname, tgrelid::regclass FROM pg_trigger WHERE oid = ANY (triggers) AND tgparentid = 0 LOOP
    EXECUTE format('DROP TRIGGER %I ON %s', t.tgname, t.tgrelid);
  END LOOP;
END $$;
