-- The exchange itself, under lock.
CREATE OR REPLACE FUNCTION penstock.swap_replace(target regclass, fresh regclass)
RETURNS void LANGUAGE plpgsql
SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
  label       text := target::text;
  old         pg_class := (SELECT c FROM pg_class c WHERE oid = target);
  attachments text[] := penstock.swap_attachments(target, fresh);
  operators   text[] := penstock.swap_operators(target);
  indexes     regclass[];
  names       name[];
  part        regclass;
BEGIN
  -- A copy takes the name of the user's index, and chooses before ours do.
  SELECT array_agg(c.oid ORDER BY original.oid, c.oid), array_agg(coalesce(original.relname, c.relname) ORDER BY original.oid, c.oid)
  INTO indexes, names
  FROM pg_index i
  JOIN pg_class c ON c.oid = i.indexrelid
  LEFT JOIN pg_class original ON original.oid = substring(c.relname FROM '^penstock_copy_(\d+)$')::oid
  WHERE i.indrelid = fresh;

  -- Under names made of their ids, both tables and their indexes can share a schema.
  FOR part IN SELECT indexrelid FROM pg_index WHERE indrelid IN (target, fresh) UNION ALL VALUES (target), (fresh) LOOP
    EXECUTE format('ALTER TABLE %s RENAME TO %I', part, 'penstock_swap_' || part::oid);
  END LOOP;
  PERFORM penstock.swap_execute(label, ARRAY[ARRAY[
    'its schema', format('ALTER TABLE %s SET SCHEMA %s', fresh, old.relnamespace::regnamespace)]]);
  EXECUTE format('ALTER TABLE %s RENAME TO %I', fresh, old.relname);
  FOR i IN 1..coalesce(cardinality(indexes), 0) LOOP
    EXECUTE format('ALTER INDEX %s RENAME TO %I', indexes[i], penstock.swap_free_name(fresh, names[i]));
  END LOOP;

  PERFORM penstock.swap_execute(label, attachments);
  PERFORM penstock.swap_refuse(label, ARRAY(SELECT unnest(operators) EXCEPT SELECT unnest(penstock.swap_operators(fresh))));
  -- GRANT takes no lock, but it does wait for the rename above.
  PERFORM penstock.swap_grants(target, fresh);
  EXECUTE format('DROP TABLE %s RESTRICT', target);
END
$$;
