-- Queries read the tables that belong to a source now, whatever their snapshot,
-- and ATTACH PARTITION and INHERIT do not wait for a reader's lock.
CREATE OR REPLACE FUNCTION penstock.assert_tree_unchanged(source text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
SET plan_cache_mode = force_generic_plan AS $$
DECLARE
  root CONSTANT regclass := source;
  seen CONSTANT oid[] := ARRAY(SELECT penstock.table_tree(root));
  present oid[] := ARRAY(SELECT relid FROM pg_partition_tree(root));
  plan jsonb;
BEGIN
  IF present = '{}' THEN
    -- Only the planner tells of inheritance children that the snapshot cannot see.
    EXECUTE format('EXPLAIN (VERBOSE, FORMAT JSON) SELECT FROM %s', root) INTO plan;
    present := seen || ARRAY(SELECT format('%I.%I', scan ->> 'Schema', scan ->> 'Relation Name')::regclass::oid
                             FROM jsonb_path_query(plan, 'strict $.** ? (exists (@."Relation Name"))') scan);
  END IF;
  -- A leaf whose detachment the snapshot saw begin is rightly absent.
  IF NOT present <@ seen OR NOT seen <@ (present || ARRAY(
       SELECT penstock.table_tree(inhrelid) FROM pg_inherits WHERE inhparent = ANY (seen) AND inhdetachpending)) THEN
    RAISE serialization_failure USING
      MESSAGE = format('a table joined or left %s while it was being read', source), HINT = 'Run the request again.';
  END IF;
END $$;
