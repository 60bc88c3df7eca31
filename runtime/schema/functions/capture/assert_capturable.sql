-- Raises unless the caller can capture these columns of a source.
CREATE OR REPLACE FUNCTION penstock.assert_capturable(source text, columns name[]) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  root CONSTANT regclass := source;
  fault record;
BEGIN
  IF NOT EXISTS (SELECT FROM pg_class WHERE oid = root AND relkind IN ('r', 'p')) THEN
    RAISE wrong_object_type USING MESSAGE = format('%s is not a table, so its changes cannot be captured', source),
      HINT = 'Run penstock generate.';
  END IF;
  FOR fault IN SELECT oid::regclass AS rel, relowner::regrole AS owner FROM pg_class
               WHERE oid IN (SELECT penstock.table_tree(root)) AND NOT pg_has_role(relowner, 'USAGE') LOOP
    RAISE insufficient_privilege USING MESSAGE = format('only the owner of %s can install its triggers', fault.rel),
      HINT = format('GRANT %s TO %I;', fault.owner, current_user);
  END LOOP;
  FOR fault IN SELECT unnest(columns) AS name
               EXCEPT SELECT attname FROM pg_attribute WHERE attrelid = root AND attnum > 0 AND attgenerated <> 'v' LOOP
    RAISE undefined_column USING MESSAGE = format('%s has no stored column %I', source, fault.name),
      HINT = 'Correct the load, then run penstock generate.';
  END LOOP;
END $$;
