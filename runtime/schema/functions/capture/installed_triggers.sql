-- The triggers that feed a source's shadow table, whichever table they are on now.
CREATE OR REPLACE FUNCTION penstock.installed_triggers(source text) RETURNS SETOF pg_trigger
LANGUAGE plpgsql STABLE ROWS 5 SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT * FROM pg_trigger
  WHERE oid = ANY (ARRAY( -- pg_trigger has no index on the function
    SELECT objid FROM pg_depend
    WHERE classid = 'pg_trigger'::regclass AND refclassid = 'pg_proc'::regclass
      AND refobjid = (SELECT to_regprocedure(format('penstock.%I()', trigger_function)) FROM penstock.source WHERE name = $1)));
END $$;
