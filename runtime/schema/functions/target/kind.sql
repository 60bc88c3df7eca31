-- What a target is. The table itself tells, so the answer outlives its load.
CREATE OR REPLACE FUNCTION penstock.target_kind(target regclass) RETURNS text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  IF EXISTS (SELECT FROM pg_constraint WHERE conrelid = target AND conname = 'penstock_history') THEN RETURN 'history'; END IF;
  RETURN (SELECT CASE relkind WHEN 'v' THEN 'view' WHEN 'p' THEN 'partitioned table' ELSE 'table' END FROM pg_class WHERE oid = target);
END $$;

-- Raises unless the target is of that kind, or is a table that can begin a history.
CREATE OR REPLACE PROCEDURE penstock.assert_target_kind(target regclass, kind text)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  present CONSTANT text := penstock.target_kind(target);
BEGIN
  IF present = kind THEN RETURN; END IF;
  IF (present, kind) = ('table', 'history')
     AND NOT EXISTS (SELECT FROM pg_attribute WHERE attrelid = target AND attname IN ('valid_from', 'valid_to')) THEN
    RETURN;
  END IF;
  RAISE object_not_in_prerequisite_state USING
    MESSAGE = format('%s is a %s, and cannot become a %s without being dropped', target, present, kind),
    HINT = 'Give the load another target. Or rename or drop this one yourself, and deploy again.';
END $$;
