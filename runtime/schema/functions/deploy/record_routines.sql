-- Records the version of a load's routines. After another version, the load counts
-- as newly deployed, so it is rebuilt until a full load has finished.
CREATE OR REPLACE PROCEDURE penstock.record_routines(load text, version text)
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
  UPDATE penstock.load
  SET routine_version = $2,
      deployed_at = CASE WHEN routine_version IS NULL THEN deployed_at ELSE now() END,
      fingerprint = CASE WHEN routine_version IS NULL THEN fingerprint END
  WHERE name = $1 AND routine_version IS DISTINCT FROM $2
$$;
