-- Sets the size at which a delta gives way to a rebuild. A row costs a delta about
-- eight times what it costs a rebuild. Returns a reason if the backlog is past it.
CREATE OR REPLACE FUNCTION penstock.set_budget(l penstock.load, images bigint) RETURNS text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  largest CONSTANT bigint := max((penstock.table_size(source::regclass)).rows + CASE WHEN source = ANY (l.archives) THEN (
      SELECT coalesce(sum(rows), 0) FROM penstock.archive_file WHERE archive = (SELECT (penstock.archive_of(source)).id) AND listed) ELSE 0 END)
    FROM (SELECT source FROM penstock.consumer WHERE load = l.name UNION ALL SELECT l.polled -> 0 ->> 'source') s
    WHERE source IS NOT NULL;
  budget CONSTANT bigint := greatest(10000, largest / 8);
BEGIN
  PERFORM set_config('penstock.budget', budget::text, true);
  IF l.strategy = 'groups' AND largest > 100000 AND l.target_table IS NOT NULL THEN
    PERFORM set_config('penstock.group_budget', greatest(10, (penstock.table_size(l.target_table)).rows / 2)::text, true);
  END IF;
  RETURN CASE WHEN images > 2 * budget THEN 'so much has changed that a rebuild is cheaper' END;
END $$;

-- Gives a freshly filled work table its statistics. One that used up the budget is
-- incomplete, and the delta must not go on.
CREATE OR REPLACE PROCEDURE penstock.weigh(work regclass, filled bigint)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  IF filled >= penstock.budget() THEN
    PERFORM set_config('penstock.budget', '0', true);
  ELSE
    EXECUTE format('ANALYZE (SKIP_LOCKED) %s', work);
  END IF;
END $$;

-- Whether a delta of so many units gives way to a rebuild.
CREATE OR REPLACE FUNCTION penstock.over_budget(units bigint) RETURNS boolean
LANGUAGE sql STABLE AS $$
  SELECT coalesce(penstock.budget() = 0 OR units > nullif(current_setting('penstock.group_budget', true), '')::bigint, false)
$$;
