-- Gives a source's shadow table, image type and function to the schema's owner alone,
-- whoever created them and whatever default privileges say.
CREATE OR REPLACE FUNCTION penstock.restrict_capture(source text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  owner CONSTANT regrole := nspowner FROM pg_namespace WHERE nspname = 'penstock';
  shadow CONSTANT regclass := penstock.shadow_table(source);
  capture CONSTANT regprocedure := format('penstock.%I()', trigger_function) FROM penstock.source WHERE name = $1;
  grantees text;
  table_owner regrole;
BEGIN
  EXECUTE format('ALTER TABLE %1$s OWNER TO %3$s; ALTER FUNCTION %2$s OWNER TO %3$s; ALTER TYPE %4$s OWNER TO %3$s',
                 shadow, capture, owner, penstock.image_type(source));
  SELECT concat_ws(', ', 'PUBLIC', string_agg(DISTINCT grantee::regrole::text, ', ')) INTO grantees
  FROM aclexplode((SELECT relacl FROM pg_class WHERE oid = shadow) || (SELECT proacl FROM pg_proc WHERE oid = capture))
  WHERE grantee NOT IN (0, owner);
  EXECUTE format('REVOKE ALL ON %1$s FROM %3$s CASCADE; REVOKE ALL ON FUNCTION %2$s FROM %3$s CASCADE', shadow, capture, grantees);

  -- Adding a partition clones the row trigger, which takes this privilege.
  FOR table_owner IN SELECT DISTINCT relowner FROM pg_class
                     WHERE oid IN (SELECT penstock.table_tree(to_regclass(source))) AND relkind = 'p' LOOP
    EXECUTE format('GRANT EXECUTE ON FUNCTION %s TO %s', capture, table_owner);
  END LOOP;
END $$;
