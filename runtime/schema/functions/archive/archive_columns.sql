-- The table's columns, each with the id by which its archive's files know it.
-- fill is what a file that lacks the column holds in it, unless that is unknown.
CREATE OR REPLACE FUNCTION penstock.archive_columns(source text) RETURNS jsonb
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp
SET DateStyle = ISO SET IntervalStyle = postgres SET extra_float_digits = 3 SET bytea_output = hex SET lc_monetary = 'C' AS $$
DECLARE
  archive CONSTANT penstock.archive := penstock.archive_of(source);
  same_table CONSTANT boolean := coalesce(archive.relation = penstock.relation_identity(source), false);
  -- That loses the record of what the rows got when a column was added.
  rewritten CONSTANT boolean := NOT (same_table AND archive.storage = penstock.storage_of(source));
  last_id integer := coalesce(archive.last_column, 0);
  columns jsonb := '[]';
  c record;
  fill text;
  lost text;
BEGIN
  FOR c IN
    SELECT a.*, d.adbin, format_type(atttypid, atttypmod) AS type, known
    FROM pg_attribute a LEFT JOIN pg_attrdef d ON (adrelid, adnum) = (attrelid, attnum)
    LEFT JOIN jsonb_array_elements(archive.columns) known ON CASE WHEN same_table THEN known ->> 'attnum' ELSE known ->> 'name' END
                                                           = CASE WHEN same_table THEN attnum::text ELSE attname::text END
    WHERE attrelid = source::regclass AND attnum > 0 AND NOT attisdropped ORDER BY attnum
  LOOP
    IF c.known IS NULL THEN
      -- The value that the table's own rows got when the column was added.
      fill := (SELECT array_to_string(attmissingval, '') FROM pg_attribute
               WHERE attrelid IN (SELECT penstock.table_tree(c.attrelid)) AND attname = c.attname AND atthasmissing ORDER BY attrelid LIMIT 1);
      IF fill IS NULL AND rewritten AND c.attgenerated = '' AND pg_get_expr(c.adbin, c.attrelid) ~ '^([0-9.]+|true|false|''([^'']|'''')*''(::[^()]+)?)$' THEN
        EXECUTE format('SELECT concat(%s)', pg_get_expr(c.adbin, c.attrelid)) INTO fill;
      END IF;
      last_id := last_id + 1;
      c.known := jsonb_build_object('id', last_id, 'fill', fill, 'unknown',
        fill IS NULL AND (c.attgenerated <> '' OR c.attidentity <> '' OR (c.attnotnull OR rewritten) AND c.adbin IS NOT NULL));
    END IF;
    columns := columns || (c.known || jsonb_build_object('name', c.attname, 'type', c.type, 'attnum', c.attnum));
  END LOOP;

  lost := string_agg(quote_ident(name), ', ') FROM jsonb_to_recordset(archive.columns) was (id integer, name text)
          WHERE NOT columns @> jsonb_build_array(jsonb_build_object('id', id));
  IF NOT same_table AND lost IS NOT NULL AND last_id > archive.last_column THEN
    RAISE object_not_in_prerequisite_state USING
      MESSAGE = format('%s lacks the archived column %s and has a new one, which may be the same renamed', source, lost),
      HINT = 'Give the table a column of the old name, and try again. After that it can be renamed or dropped.';
  END IF;
  RETURN columns;
END $$;
