-- Waits until no snapshot is left that would see fresh as empty or half filled.
--
-- One long writer keeps the xmin of every new snapshot old, so waiting for all old
-- xmins to go could starve. Snapshots taken from now on see the fill, and only the
-- transactions open now are watched. One of those may pass its snapshot on before
-- it ends, as a parallel pg_dump does; hence the second round.
CREATE OR REPLACE FUNCTION penstock.swap_await_snapshots(target regclass, filled_by xid8, patience interval)
RETURNS void LANGUAGE plpgsql
SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
  started timestamptz := clock_timestamp();
  horizon xid := pg_snapshot_xmin(pg_current_snapshot()); -- no new snapshot has an older xmin
  watched text[];
  holders text;
  told    boolean := false;
BEGIN
  FOR round IN 1..2 LOOP
    watched := NULL;
    LOOP
      SELECT array_agg(transaction), string_agg(holder, ', ' ORDER BY holder) INTO watched, holders
      FROM penstock.swap_old_snapshots(filled_by)
      WHERE watched IS NULL OR transaction IS NULL OR transaction = ANY (watched) OR age(oldest) > age(horizon);
      EXIT WHEN holders IS NULL;

      IF clock_timestamp() >= started + patience THEN
        RAISE '% cannot be replaced while snapshots older than its rebuild are held by %', target, holders
          USING ERRCODE = 'lock_not_available',
                HINT = 'Run again once those transactions have ended, or raise penstock.lock_patience.';
      ELSIF NOT told AND clock_timestamp() >= started + interval '1s' THEN
        RAISE NOTICE 'waiting to replace %: older snapshots are held by %', target, holders;
        told := true;
      END IF;
      PERFORM pg_sleep(0.01);
    END LOOP;
  END LOOP;
END
$$;
