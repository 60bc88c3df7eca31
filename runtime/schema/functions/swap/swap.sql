-- Puts fresh in the place of target, with all that the user attached to target.
-- Call it at READ COMMITTED. filled_by is a transaction id assigned after the
-- last write to fresh committed.
--
-- False means that nothing changed: apply the difference in place. That cannot
-- change columns, so where they differ this raises instead. It would lock readers
-- out to change indexes, so where those differ this waits for as long as it may.
CREATE OR REPLACE FUNCTION penstock.swap(target regclass, fresh regclass, filled_by xid8)
RETURNS boolean LANGUAGE plpgsql
SET search_path = pg_catalog, pg_temp
SET lock_timeout = '2s'
SET jit = off
SET plan_cache_mode = force_generic_plan -- planning is most of the usual case's time
-- Definitions are copied as text, so their constants must read back exactly.
SET DateStyle = ISO
SET extra_float_digits = 3
AS $$
DECLARE
  reshaped boolean := EXISTS (
    SELECT FROM penstock.swap_columns(target) t
    FULL JOIN penstock.swap_columns(fresh) f USING (place, name, type)
    WHERE t.attnum IS NULL OR f.attnum IS NULL);
  patient  boolean := reshaped;
  patience interval := '2s';
  prepared text[];
BEGIN
  IF current_setting('transaction_isolation') <> 'read committed' THEN
    RAISE 'penstock.swap needs READ COMMITTED, to see what changed while it waited'
      USING ERRCODE = 'invalid_transaction_state';
  END IF;

  patient := reshaped OR EXISTS (SELECT FROM penstock.swap_unmatched_indexes(target, fresh));
  IF patient THEN
    patience := coalesce(nullif(current_setting('penstock.lock_patience', true), ''), '10 minutes');
    PERFORM set_config('lock_timeout', greatest(1, ceil(extract(epoch FROM patience) * 1000))::text, true);
  END IF;

  PERFORM penstock.swap_refuse(target::text, penstock.swap_obstacles(target, fresh));
  IF pg_relation_size(target) > 0 THEN
    PERFORM penstock.swap_await_snapshots(target, filled_by, patience);
  END IF;
  prepared := penstock.swap_preparation(target, fresh);
  PERFORM penstock.swap_execute(target::text, prepared);
  PERFORM penstock.swap_when_free(target, fresh, prepared, patience);
  RETURN true;
EXCEPTION WHEN dependent_objects_still_exist OR lock_not_available THEN
  IF reshaped OR patient AND SQLSTATE = '55P03' THEN
    RAISE;
  END IF;
  RAISE NOTICE '%; changing it in place', SQLERRM;
  RETURN false;
END
$$;
