CREATE OR REPLACE FUNCTION penstock.relation_identity(source text) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
  SELECT system_identifier || ':' || to_regclass(source)::oid FROM pg_control_system()
$$;

-- A table's archive, which follows it to a new name. All fields are NULL if it has none.
CREATE OR REPLACE FUNCTION penstock.archive_of(source text) RETURNS penstock.archive
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
  SELECT * FROM penstock.archive WHERE source = $1 OR relation = penstock.relation_identity($1) ORDER BY source <> $1 LIMIT 1
$$;

-- Records how the table is now, while its catalog still tells how it came to be so.
CREATE OR REPLACE PROCEDURE penstock.follow_table(source text)
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
  UPDATE penstock.archive a
  SET source = $1, relation = penstock.relation_identity($1), columns = now,
      last_column = greatest(last_column, (SELECT max(id) FROM jsonb_to_recordset(now) c (id integer)))
  FROM penstock.archive_columns($1) now
  WHERE a.id = (penstock.archive_of($1)).id AND (a.source, a.relation, a.columns) IS DISTINCT FROM ($1, penstock.relation_identity($1), now)
$$;
