-- Raises if the load reads a target that has been empty since it was created. Its own
-- readers would see its rows vanish, and a history would record that for good.
CREATE OR REPLACE PROCEDURE penstock.assert_sources_loaded(load text)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  unloaded CONSTANT text := min(name) FROM penstock.load
    WHERE loaded_at IS NULL AND strategy <> 'direct'
      AND target IN (SELECT source FROM penstock.consumer c WHERE c.load = $1 UNION ALL SELECT object FROM penstock.assumption a WHERE a.load = $1);
BEGIN
  IF unloaded IS NOT NULL THEN
    RAISE object_not_in_prerequisite_state USING MESSAGE = format('%s reads the target of %s, which has not been loaded yet', load, unloaded),
      HINT = 'Run that load first.';
  END IF;
END $$;
