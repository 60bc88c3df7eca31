-- Locks each table, with its descendants, in the mode at the same position: all
-- of them or none. Traffic queues behind a waiting lock, so each try waits only
-- a moment. NULL tables are skipped.
CREATE OR REPLACE FUNCTION penstock.lock_politely(tables regclass[], modes text[]) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET lock_timeout = 0 AS $$
DECLARE
  weak CONSTANT text[] := '{ACCESS SHARE, ROW SHARE, ROW EXCLUSIVE}';
  strong CONSTANT text[] := '{SHARE UPDATE EXCLUSIVE, SHARE, SHARE ROW EXCLUSIVE, EXCLUSIVE, ACCESS EXCLUSIVE}';
  patience CONSTANT interval := coalesce(nullif(current_setting('penstock.lock_patience', true), ''), '10 minutes');
  vacuum_wait CONSTANT integer := setting::integer + 200 FROM pg_settings WHERE name = 'deadlock_timeout';
  started CONSTANT timestamptz := clock_timestamp();
  next_notice timestamptz := started + interval '2 seconds';
  pause float8 := 0.05;
  wanted regclass;
  wanted_mode text;
  holders text;
BEGIN
  modes := upper(modes::text)::text[];
  IF cardinality(tables) <> cardinality(modes) OR NOT modes <@ (weak || strong) THEN
    RAISE invalid_parameter_value USING MESSAGE = format('%s is not one lock mode for each of %s', modes, tables);
  END IF;
  LOOP
    BEGIN
      -- Autovacuum yields only to a lock that has waited for deadlock_timeout.
      -- This mode can wait that long, since it holds up no reader or writer.
      PERFORM set_config('lock_timeout', vacuum_wait::text, true);
      FOR wanted, wanted_mode IN SELECT * FROM unnest(tables, modes) u (t, m) WHERE t IS NOT NULL AND m = ANY (strong) LOOP
        EXECUTE format('LOCK %s IN SHARE UPDATE EXCLUSIVE MODE', wanted);
      END LOOP;
      SET LOCAL lock_timeout = '50ms';
      FOR wanted, wanted_mode IN SELECT * FROM unnest(tables, modes) u (t, m) WHERE t IS NOT NULL LOOP
        EXECUTE format('LOCK %s IN %s MODE', wanted, wanted_mode);
      END LOOP;
      RETURN;
    EXCEPTION WHEN lock_not_available OR deadlock_detected THEN
      NULL; -- rolling back has released what this try took
    END;

    IF clock_timestamp() >= least(next_notice, started + patience) THEN
      SELECT coalesce(string_agg(DISTINCT coalesce('pid ' || pid, 'a prepared transaction'), ', '), 'passing transactions')
      INTO holders FROM pg_locks
      WHERE granted AND pid IS DISTINCT FROM pg_backend_pid() AND relation IN (SELECT penstock.table_tree(wanted))
        AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
        AND (mode <> 'AccessShareLock' OR wanted_mode = 'ACCESS EXCLUSIVE');
      IF clock_timestamp() >= started + patience THEN
        RAISE lock_not_available USING
          MESSAGE = format('could not lock %s within %s: it is in use by %s', wanted, patience, holders),
          HINT = 'Try again when those transactions have ended, or raise the setting penstock.lock_patience.';
      END IF;
      RAISE NOTICE 'waiting to lock %, which is in use by %', wanted, holders;
      next_notice := clock_timestamp() + interval '15 seconds';
    END IF;
    PERFORM pg_sleep(pause * (0.5 + random()));
    pause := least(pause * 2, 1);
  END LOOP;
END $$;
