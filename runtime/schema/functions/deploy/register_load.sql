-- Records a load's definition. True means that its work tables and assumptions
-- must be made; the next request is then a full one.
CREATE OR REPLACE FUNCTION penstock.register_load(
  load text, definition text, strategy text, target text, polled jsonb, work_tables text[]) RETURNS boolean
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  old penstock.load;
BEGIN
  PERFORM pg_advisory_xact_lock(1886613101, hashtext(load));
  SELECT * INTO old FROM penstock.load WHERE name = $1;
  -- The first work table is the load's lock, and the second exists only during a rebuild.
  IF old.definition = definition AND NOT EXISTS (
       SELECT FROM unnest(work_tables[:1] || work_tables[3:]) t WHERE to_regclass(t) IS NULL) THEN
    RETURN false;
  END IF;

  IF to_regclass(work_tables[1]) IS NULL THEN
    EXECUTE format('CREATE TABLE %s ()', work_tables[1]);
  END IF;
  EXECUTE format('LOCK %s IN EXCLUSIVE MODE', work_tables[1]);
  CALL penstock.drop_tables(old.work_tables[2:] || work_tables[2:]);
  CALL penstock.supersede_packages(load);
  DELETE FROM penstock.assumption a WHERE a.load = $1;
  INSERT INTO penstock.load AS l (name, definition, strategy, target, polled, work_tables) VALUES ($1, $2, $3, $4, $5, $6)
  ON CONFLICT (name) DO UPDATE
  SET definition = $2, strategy = $3, target = $4, polled = $5, work_tables = $6, deployed_at = now(),
      fingerprint = NULL, staged_by = NULL, remote = NULL, skipped = false, extract_from = NULL, archives = '{}',
      target_table = CASE WHEN l.target = $4 THEN l.target_table END;
  RETURN true;
END $$;
