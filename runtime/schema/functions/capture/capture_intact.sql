-- Whether every write to a source is being logged, as of the caller's snapshot.
-- Generic plans are made once for all the sources of a request.
CREATE OR REPLACE FUNCTION penstock.capture_intact(source text) RETURNS boolean
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp
SET plan_cache_mode = force_generic_plan AS $$
DECLARE
  tree CONSTANT oid[] := ARRAY(SELECT penstock.table_tree(to_regclass(source)));
BEGIN
  RETURN penstock.capture_installed(source)
    AND EXISTS (SELECT FROM penstock.source WHERE name = $1 AND paused_at IS NULL)
    -- A foreign table changes behind its triggers' back.
    AND NOT EXISTS (SELECT FROM pg_foreign_table WHERE ftrelid = ANY (tree))
    -- A half-detached leaf still logs rows that a query no longer sees.
    AND NOT EXISTS (SELECT FROM pg_inherits WHERE inhparent = ANY (tree) AND inhdetachpending);
END $$;
