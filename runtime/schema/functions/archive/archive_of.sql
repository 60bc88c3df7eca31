CREATE OR REPLACE FUNCTION penstock.relation_identity(source text) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
  SELECT system_identifier || ':' || to_regclass(source)::oid FROM pg_control_system()
$$;

CREATE OR REPLACE FUNCTION penstock.storage_of(source text) RETURNS oid[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
  SELECT ARRAY(SELECT pg_relation_filenode(part) FROM penstock.table_tree(to_regclass(source)) part ORDER BY part)
$$;

-- A table's archive, which follows it to a new name unless another table takes the old one.
-- All fields are NULL if it has none.
CREATE OR REPLACE FUNCTION penstock.archive_of(source text) RETURNS penstock.archive
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
  SELECT * FROM penstock.archive WHERE source = $1 OR relation = penstock.relation_identity($1) AND to_regclass(source) IS NULL
  ORDER BY source <> $1 LIMIT 1
$$;

-- Records how the table is now, while its catalog still tells how it came to be so.
CREATE OR REPLACE PROCEDURE penstock.follow_table(source text)
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
  UPDATE penstock.archive a
  SET (source, relation, storage, columns) = ($1, now.relation, now.storage, now.columns),
      last_column = greatest(last_column, (SELECT max(id) FROM jsonb_to_recordset(now.columns) c (id integer)))
  FROM (SELECT penstock.relation_identity($1), penstock.storage_of($1), penstock.archive_columns($1)) now (relation, storage, columns)
  WHERE a.id = (penstock.archive_of($1)).id AND (a.source, a.relation, a.storage, a.columns) IS DISTINCT FROM ($1, now.relation, now.storage, now.columns)
$$;

-- Raises if a table with no archive may be that of one, renamed where its oid could not show that.
CREATE OR REPLACE PROCEDURE penstock.assert_no_orphan(source text)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  orphan CONSTANT penstock.archive := a FROM penstock.archive a
    WHERE (penstock.archive_of($1)).id IS NULL AND to_regclass(a.source) IS NULL AND EXISTS (SELECT FROM penstock.archive_file WHERE archive = a.id AND listed)
      AND ARRAY(SELECT name FROM jsonb_to_recordset(a.columns) c (name name)) <@ ARRAY(SELECT attname FROM pg_attribute WHERE attrelid = to_regclass($1))
    LIMIT 1;
BEGIN
  IF orphan.id IS NOT NULL THEN
    RAISE object_not_in_prerequisite_state USING MESSAGE = format('%s has archived rows and is gone, and %s has its columns', orphan.source, source),
      HINT = format('If it was renamed, give its folder the new name and run the archive job with --attach. If not, create an empty table %s.', orphan.source);
  END IF;
END $$;
