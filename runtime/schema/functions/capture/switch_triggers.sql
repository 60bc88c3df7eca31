-- Enables each of a source's triggers for the sessions that it serves, or disables
-- them all if the source is paused. The caller holds the locks.
CREATE OR REPLACE FUNCTION penstock.switch_triggers(source text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  paused CONSTANT boolean := paused_at IS NOT NULL FROM penstock.source WHERE name = $1;
  t record;
BEGIN
  FOR t IN
    SELECT tgname, tgrelid::regclass, tgenabled, CASE WHEN paused THEN 'D' ELSE w.enabled END AS wanted
    FROM penstock.wanted_triggers(source) w JOIN penstock.installed_triggers(source) ON (tgrelid, tgtype) = (w.rel, w.type)
  LOOP
    CONTINUE WHEN t.tgenabled = t.wanted;
    EXECUTE format('ALTER TABLE ONLY %s %s TRIGGER %I', t.tgrelid,
                   CASE t.wanted WHEN 'D' THEN 'DISABLE' WHEN 'O' THEN 'ENABLE'
                                 WHEN 'R' THEN 'ENABLE REPLICA' WHEN 'A' THEN 'ENABLE ALWAYS' END, t.tgname);
  END LOOP;
END $$;
