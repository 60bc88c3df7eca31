-- Locks target and its views, and replaces it. Each try is short and gives up all
-- of its locks, so readers are barely held up and no deadlock lasts to be detected.
-- The views need tries of our own: LOCK on a view also locks every table that it reads.
CREATE OR REPLACE FUNCTION penstock.swap_when_free(target regclass, fresh regclass, prepared text[], patience interval)
RETURNS void LANGUAGE plpgsql
SET search_path = pg_catalog, pg_temp
SET lock_timeout = '50ms'
AS $$
DECLARE
  started timestamptz := clock_timestamp();
  setting text := current_setting('penstock.lock_patience', true);
  reader  record;
  holders text;
  told    boolean := false;
BEGIN
  LOOP
    BEGIN
      PERFORM set_config('penstock.lock_patience', '0', true); -- one try each
      PERFORM penstock.lock_politely(ARRAY[fresh, target], '{ACCESS EXCLUSIVE, SHARE UPDATE EXCLUSIVE}');
      -- Readers lock from the top down, and a later view is usually the upper one.
      FOR reader IN SELECT * FROM penstock.swap_views(target) ORDER BY id DESC LOOP
        PERFORM penstock.swap_execute(target::text, ARRAY[ARRAY[
          'view ' || reader.id, format('ALTER VIEW %s SET SCHEMA %s', reader.id, reader.home)]]); -- only locks it
      END LOOP;
      PERFORM penstock.lock_politely(ARRAY[target], '{ACCESS EXCLUSIVE}');

      PERFORM penstock.swap_refuse(target::text, penstock.swap_obstacles(target, fresh));
      IF penstock.swap_preparation(target, fresh) <> prepared THEN
        PERFORM penstock.swap_refuse(target::text, ARRAY['an index or a setting that changed just now']);
      END IF;
      PERFORM penstock.swap_replace(target, fresh);
      PERFORM set_config('penstock.lock_patience', coalesce(setting, ''), true);
      RETURN;
    EXCEPTION WHEN lock_not_available OR deadlock_detected THEN
      SELECT string_agg(DISTINCT coalesce('pid ' || pid, 'a prepared transaction'), ', ') INTO holders
      FROM pg_locks
      WHERE granted AND pid IS DISTINCT FROM pg_backend_pid()
        AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
        AND relation IN (SELECT id FROM penstock.swap_views(target) UNION VALUES (target), (fresh));
      holders := coalesce(holders, 'another transaction');
    END;

    IF clock_timestamp() >= started + patience THEN
      RAISE '% cannot be replaced while it is in use by %', target, holders
        USING ERRCODE = 'lock_not_available',
              HINT = 'Run again once those transactions have ended, or raise penstock.lock_patience.';
    ELSIF NOT told AND clock_timestamp() >= started + interval '1s' THEN
      RAISE NOTICE 'waiting to replace %: it is in use by %', target, holders;
      told := true;
    END IF;
    PERFORM pg_sleep(0.05 + random() / 10); -- uneven, so that two swaps fall out of step
  END LOOP;
END
$$;
