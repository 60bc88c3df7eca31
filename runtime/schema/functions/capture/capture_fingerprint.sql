-- Differs between two snapshots if the columns may have changed without a trace
-- in the shadow table. A catalog row's xmin also shows a change that was undone.
-- An empty list of columns stands for them all. A consumer that is not triggered
-- does not mind the triggers of others.
CREATE OR REPLACE FUNCTION penstock.capture_fingerprint(source text, columns name[], triggered boolean DEFAULT true) RETURNS text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp
SET plan_cache_mode = force_generic_plan AS $$
DECLARE
  root CONSTANT oid := to_regclass(source);
  tree CONSTANT oid[] := ARRAY(SELECT penstock.table_tree(root));
  shadow CONSTANT oid := CASE WHEN triggered THEN penstock.shadow_table(source) END;
  facts text[];
  types oid[];
BEGIN
  SELECT array_agg(concat_ws(':', 'column', attrelid, attnum, xmin)),
         array_agg(atttypid) FILTER (WHERE attrelid = root AND atttypid >= 16384) -- not built in
  INTO facts, types FROM pg_attribute
  WHERE attrelid = ANY (tree) AND attnum > 0 AND (attname = ANY (columns) OR columns = '{}');

  facts := facts || ARRAY(
    -- A crash empties unlogged tables, and resets the statistics.
    SELECT concat_ws(':', 'table', oid,
             CASE WHEN relpersistence = 'u' THEN extract(epoch FROM pg_stat_get_bgwriter_stat_reset_time()) END)
    FROM pg_class WHERE oid = ANY (tree)
    UNION ALL SELECT concat_ws(':', 'shadow', oid, relfilenode) FROM pg_class WHERE oid = shadow
    UNION ALL SELECT concat_ws(':', 'parent', inhrelid, inhparent, xmin) FROM pg_inherits WHERE inhrelid = ANY (tree)
    UNION ALL SELECT concat_ws(':', 'trigger', oid, xmin) FROM pg_trigger
    WHERE triggered AND tgrelid = ANY (tree) AND oid = ANY (ARRAY(SELECT oid FROM penstock.installed_triggers(source))));

  IF types IS NOT NULL THEN
    facts := facts || ARRAY(SELECT penstock.type_facts(types));
  END IF;
  RETURN encode(sha256(ARRAY(SELECT f FROM unnest(facts) f ORDER BY f COLLATE "C")::text::bytea), 'hex');
END $$;
