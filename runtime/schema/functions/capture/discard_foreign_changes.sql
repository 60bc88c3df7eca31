-- Call in a full load's snapshot. A change that is visible, though its transaction
-- is not, was restored from another cluster; a later delta would take it for new.
CREATE OR REPLACE FUNCTION penstock.discard_foreign_changes(load text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off AS $$
DECLARE
  shadow regclass;
  restored xid8;
BEGIN
  FOR shadow IN SELECT penstock.shadow_table(source) FROM penstock.consumer c WHERE c.load = $1 ORDER BY source LOOP
    CONTINUE WHEN shadow IS NULL;
    FOR restored IN EXECUTE format('SELECT DISTINCT xid FROM %s WHERE xid >= pg_snapshot_xmin($1)
                                    AND NOT pg_visible_in_snapshot(xid, $1) ORDER BY xid', shadow) USING pg_current_snapshot()
    LOOP
      BEGIN
        EXECUTE format('DELETE FROM %s WHERE xid = $1', shadow) USING restored;
      EXCEPTION WHEN serialization_failure THEN
        NULL; -- another load has discarded them since our snapshot
      END;
    END LOOP;
  END LOOP;
END $$;
