-- Repeats a source's own triggers on its descendants. PostgreSQL does that only
-- for row triggers on partitions. The caller holds the locks.
CREATE OR REPLACE FUNCTION penstock.spread_triggers(source text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  t record;
BEGIN
  FOR t IN
    SELECT tgname, tgfoid::regprocedure, w.rel::regclass, w.type = 32 AS truncation
    FROM penstock.wanted_triggers(source) w
    JOIN penstock.installed_triggers(source) ON tgrelid = source::regclass AND tgtype = w.type
    JOIN pg_class c ON c.oid = w.rel
    WHERE w.rel <> tgrelid AND (w.type = 32 OR NOT c.relispartition)
  LOOP
    EXECUTE format('CREATE OR REPLACE TRIGGER %I AFTER %s ON %s FOR EACH %s EXECUTE FUNCTION %s', t.tgname,
                   CASE WHEN t.truncation THEN 'TRUNCATE' ELSE 'INSERT OR UPDATE OR DELETE' END, t.rel,
                   CASE WHEN t.truncation THEN 'STATEMENT' ELSE 'ROW' END, t.tgfoid);
  END LOOP;
END $$;
