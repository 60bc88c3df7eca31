CREATE OR REPLACE FUNCTION penstock.refuse_write() RETURNS trigger
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RAISE read_only_sql_transaction USING MESSAGE = format('%I.%I is frozen by migration %s', TG_TABLE_SCHEMA, TG_TABLE_NAME, TG_ARGV[0]),
    HINT = format('Its rows are moving to another database. penstock migrate %s unfreeze allows writes again.', TG_ARGV[0]);
END $$;

CREATE OR REPLACE FUNCTION penstock.freeze_name(job text) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
  SELECT 'penstock_frozen_' || left(encode(sha256(convert_to(job, 'UTF8')), 'hex'), 12)
$$;

-- Waits out a table's writers, and refuses all later ones, whatever their role.
CREATE OR REPLACE PROCEDURE penstock.freeze_table(job text, root regclass)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  ddl CONSTANT text := 'CREATE OR REPLACE TRIGGER %1$I BEFORE INSERT OR UPDATE OR DELETE %2$s EXECUTE FUNCTION penstock.refuse_write(%3$L);
                        ALTER TABLE %4$s ENABLE ALWAYS TRIGGER %1$I';
  part regclass;
BEGIN
  PERFORM penstock.lock_politely(ARRAY[root], '{SHARE ROW EXCLUSIVE}');
  -- Logical replication fires only row triggers, and only they reach a later partition.
  EXECUTE format(ddl, penstock.freeze_name(job) || '_row', format('ON %s FOR EACH ROW', root), job, root);
  FOR part IN SELECT root UNION SELECT relid FROM pg_partition_tree(root) LOOP
    EXECUTE format(ddl, penstock.freeze_name(job), format('OR TRUNCATE ON %s', part), job, part);
  END LOOP;
END $$;

CREATE OR REPLACE FUNCTION penstock.freeze_triggers(job text) RETURNS SETOF pg_trigger
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
  SELECT * FROM pg_trigger
  WHERE tgname IN (penstock.freeze_name(job), penstock.freeze_name(job) || '_row') AND tgparentid = 0
    AND tgfoid = 'penstock.refuse_write'::regproc
$$;

-- Allows writes again. Unlike dropping the triggers, this waits for no reader.
CREATE OR REPLACE PROCEDURE penstock.thaw(job text)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  t record;
BEGIN
  FOR t IN SELECT tgname, tgrelid::regclass FROM penstock.freeze_triggers(job) WHERE tgenabled <> 'D' LOOP
    PERFORM penstock.lock_politely(ARRAY[t.tgrelid], '{SHARE ROW EXCLUSIVE}');
    EXECUTE format('ALTER TABLE %s DISABLE TRIGGER %I', t.tgrelid, t.tgname);
  END LOOP;
END $$;

-- Drops one table's thawed triggers, and returns whether there were any.
CREATE OR REPLACE FUNCTION penstock.drop_thawed(job text) RETURNS boolean
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  rel CONSTANT regclass := min(tgrelid) FROM penstock.freeze_triggers(job) WHERE tgenabled = 'D';
BEGIN
  IF rel IS NULL THEN RETURN false; END IF;
  PERFORM penstock.lock_politely(ARRAY[rel], '{ACCESS EXCLUSIVE}');
  PERFORM penstock.drop_triggers(ARRAY(SELECT oid FROM penstock.freeze_triggers(job) WHERE tgrelid = rel));
  RETURN true;
END $$;
