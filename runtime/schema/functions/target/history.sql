-- When the request's versions open and close: at its snapshot, and after the last request's.
CREATE OR REPLACE FUNCTION penstock.version_time() RETURNS timestamptz
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
  SELECT greatest(r.read_at, l.loaded_at + interval '1 microsecond')
  FROM penstock.request r JOIN penstock.load l ON l.name = r.load WHERE r.id = penstock.request_id()
$$;

-- Marks a table as a history. The rows of a plain target become its first versions,
-- valid from the request that last brought them up to date.
CREATE OR REPLACE PROCEDURE penstock.begin_history(target regclass)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  required name;
BEGIN
  IF penstock.target_kind(target) = 'history' THEN RETURN; END IF;
  PERFORM penstock.lock_politely(ARRAY[target], '{ACCESS EXCLUSIVE}');
  EXECUTE format('ALTER TABLE %s ADD IF NOT EXISTS valid_from timestamptz NOT NULL DEFAULT %L, ADD IF NOT EXISTS valid_to timestamptz',
                 target, coalesce((SELECT min(l.loaded_at) FROM penstock.load l WHERE l.target_table = $1), '-infinity'));
  EXECUTE format('ALTER TABLE %s ALTER valid_from DROP DEFAULT, ADD CONSTRAINT penstock_history CHECK (valid_from < valid_to)', target);
  -- A later definition may leave any column NULL.
  FOR required IN SELECT attname FROM pg_attribute WHERE attrelid = target AND attnum > 0 AND attnotnull AND attname <> 'valid_from' LOOP
    EXECUTE format('ALTER TABLE %s ALTER %I DROP NOT NULL', target, required);
  END LOOP;
END $$;
