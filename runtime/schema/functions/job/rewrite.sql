-- When a rewrite last changed a table. Capture without triggers may not see what it did.
CREATE OR REPLACE FUNCTION penstock.last_rewrite(source text) RETURNS text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  root CONSTANT regclass := to_regclass(source);
BEGIN
  RETURN (SELECT extract(epoch FROM max(opened_at)) FROM penstock.job
          WHERE target = ANY (ARRAY(SELECT penstock.table_tree(root)::regclass::text UNION SELECT relid::text FROM pg_partition_ancestors(root))));
END $$;

-- Records a rewrite, in the transaction that makes it.
CREATE OR REPLACE PROCEDURE penstock.log_rewrite(job text, definition text, target regclass)
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
  INSERT INTO penstock.job (name, kind, definition, phase, target) VALUES ($1, 'rewrite', $2, 'done', $3::text)
  ON CONFLICT (name) DO UPDATE SET kind = 'rewrite', definition = $2, target = $3::text, opened_at = clock_timestamp()
$$;

-- Notes the leaf in which each kept row now belongs. One that fits none keeps its
-- own, which then refuses it.
CREATE OR REPLACE PROCEDURE penstock.route_rows(kept regclass, leaf_column name, root regclass, converted name[])
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  leaf regclass;
BEGIN
  -- A column of a partition key is an internal dependent of its table.
  IF NOT EXISTS (SELECT FROM pg_partition_tree(root) JOIN pg_attribute ON attrelid = relid AND attname = ANY (converted)
                 JOIN pg_depend ON (classid, objid, objsubid, refobjid, deptype) = ('pg_class'::regclass, relid, attnum, relid, 'i')) THEN
    RETURN;
  END IF;
  FOR leaf IN SELECT relid FROM pg_partition_tree(root) WHERE isleaf LOOP
    EXECUTE format('UPDATE %s SET %2$I = $1 WHERE %2$I <> $1 AND (%3$s)', kept, leaf_column, coalesce(pg_get_partition_constraintdef(leaf), 'true'))
    USING leaf::oid;
  END LOOP;
END $$;

-- One statement reads the rows once.
CREATE OR REPLACE PROCEDURE penstock.copy_not_null(target regclass, fresh regclass)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  changes CONSTANT text := string_agg(format('ALTER %I SET NOT NULL', attname), ', ') FROM pg_attribute WHERE attrelid = target AND attnum > 0 AND attnotnull;
BEGIN
  IF changes IS NOT NULL THEN EXECUTE format('ALTER TABLE %s %s', fresh, changes); END IF;
END $$;
