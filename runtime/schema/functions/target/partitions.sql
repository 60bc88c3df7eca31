-- The first day of a value's period, or NULL if it has none. Neither form pins a
-- search path, so that both are inlined.
CREATE OR REPLACE FUNCTION penstock.period_of(value timestamp, every text) RETURNS date
LANGUAGE sql IMMUTABLE AS $$
  SELECT CASE WHEN pg_catalog.isfinite(value) THEN pg_catalog.date_trunc(every, value)::date END
$$;

-- Where clocks go back over midnight, a period begins at the second one.
CREATE OR REPLACE FUNCTION penstock.period_of(value timestamptz, every text) RETURNS date
LANGUAGE sql STABLE AS $$
  SELECT penstock.period_of(CASE WHEN value < penstock.period_of(value::timestamp, every)::timestamptz
                                 THEN value::timestamp - interval '1 day' ELSE value::timestamp END, every)
$$;

CREATE OR REPLACE FUNCTION penstock.next_period(period date, every text) RETURNS date
LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
  SELECT (period + CASE every WHEN 'quarter' THEN '3 months' ELSE '1 ' || every END::interval)::date
$$;

-- A target's partitions. The default one has no bounds.
CREATE OR REPLACE FUNCTION penstock.partitions(target regclass) RETURNS TABLE (id regclass, starts timestamptz, ends timestamptz)
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
  SELECT c.oid::regclass, bounds[1]::timestamptz, bounds[2]::timestamptz
  FROM pg_inherits JOIN pg_class c ON c.oid = inhrelid,
       regexp_match(pg_get_expr(c.relpartbound, c.oid), 'FROM \(''(.*)''\) TO \(''(.*)''\)') AS bounds
  WHERE inhparent = target
$$;

-- Raises unless the target is cut by that column, into such periods of the current time zone.
CREATE OR REPLACE PROCEDURE penstock.assert_partitioning(target regclass, by_column name, every text)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  IF pg_get_partkeydef(target) <> format('RANGE (%I)', by_column) OR EXISTS (
       SELECT FROM penstock.partitions(target), penstock.period_of(starts, every) AS period
       WHERE starts <> period::timestamptz OR ends <> penstock.next_period(period, every)::timestamptz) THEN
    RAISE object_not_in_prerequisite_state USING
      MESSAGE = format('%s is not partitioned by each %s of %I, and cannot be without being dropped', target, every, by_column),
      HINT = 'Give the load another target. Or rename or drop this one yourself, and deploy again.';
  END IF;
END $$;

-- Adds those of the periods that have no partition; NULL asks for the default one.
-- Attaching a table, unlike creating a partition, holds up no reader of the target.
-- It does lock the default partition, which is why that too is made only on demand.
CREATE OR REPLACE FUNCTION penstock.add_partitions(target regclass, every text, fillfactor integer, periods date[]) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  parent CONSTANT pg_class := c FROM pg_class c WHERE oid = target;
  missing CONSTANT date[] := ARRAY(
    SELECT period FROM unnest(periods) period
    WHERE coalesce(period::timestamptz, 'infinity') NOT IN (SELECT coalesce(starts, 'infinity') FROM penstock.partitions(target))
    ORDER BY period);
  pattern CONSTANT text := CASE every WHEN 'year' THEN 'YYYY' WHEN 'quarter' THEN 'YYYY"_q"Q' WHEN 'month' THEN 'YYYY_MM' ELSE 'YYYY_MM_DD' END;
  stem text := parent.relname;
  period date;
  part text;
BEGIN
  IF missing = '{}' THEN RETURN; END IF;
  PERFORM penstock.lock_politely(ARRAY[target, (SELECT id FROM penstock.partitions(target) WHERE starts IS NULL)],
                                 '{SHARE UPDATE EXCLUSIVE, ACCESS EXCLUSIVE}');
  WHILE octet_length(stem) > 50 LOOP stem := left(stem, -1); END LOOP;
  FOREACH period IN ARRAY missing LOOP
    part := format('%s.%I', parent.relnamespace::regnamespace,
                   penstock.swap_free_name(target, (stem || '_' || coalesce(to_char(period::timestamp, pattern), 'undated'))::name));
    EXECUTE format('CREATE TABLE %s (LIKE %s INCLUDING CONSTRAINTS INCLUDING GENERATED INCLUDING STORAGE INCLUDING COMPRESSION) WITH (fillfactor = %s)',
                   part, target, fillfactor);
    EXECUTE format('ALTER TABLE %s REPLICA IDENTITY FULL, OWNER TO %s', part, parent.relowner::regrole);
    EXECUTE format('ALTER TABLE %s ATTACH PARTITION %s %s', target, part, CASE WHEN period IS NULL THEN 'DEFAULT'
                   ELSE format('FOR VALUES FROM (%L) TO (%L)', period, penstock.next_period(period, every)) END);
  END LOOP;
END $$;
