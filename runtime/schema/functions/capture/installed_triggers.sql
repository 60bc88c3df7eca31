-- The triggers that feed a source's shadow table, whichever table they are on now.
CREATE OR REPLACE FUNCTION penstock.installed_triggers(source text) RETURNS SETOF pg_trigger
LANGUAGE sql STABLE ROWS 5 SET search_path = pg_catalog, pg_temp AS $$
  SELECT * FROM pg_trigger
  WHERE tgfoid = (SELECT to_regprocedure(format('penstock.%I()', trigger_function)) FROM penstock.source WHERE name = $1)
$$;
