-- The statement that creates a source's trigger function.
--
-- The function depends on nothing of the application's, so it blocks no ALTER
-- TABLE. Whatever can fail is read inside an EXCEPTION block, and a failure is
-- logged as sign 0. Writing is done outside, so it uses no subtransaction ids.
CREATE OR REPLACE FUNCTION penstock.trigger_function_sql(source text) RETURNS text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  -- 1 the shadow table, 2 its columns, 3 and 4 the arrays of OLD and NEW, 5 those of
  -- a transition table's first row, 6 and 7 the images' fields, 8 and 9 chunks, 10 a chunk's fields.
  body CONSTANT text := $body$
DECLARE
  old_image record;
  new_image record;
  many boolean;
  readable boolean;
BEGIN
  BEGIN
    readable := TG_OP <> 'TRUNCATE' AND %1$L::regclass IS NOT NULL; -- raises if it was dropped
    IF TG_LEVEL = 'ROW' THEN
      IF TG_OP <> 'INSERT' THEN old_image := ROW(%3$s); END IF;
      IF TG_OP <> 'DELETE' THEN new_image := ROW(%4$s); END IF;
    ELSIF TG_OP = 'INSERT' THEN
      SELECT EXISTS (SELECT FROM new_rows OFFSET 1) AS many%5$s INTO new_image FROM new_rows r;
      IF NOT FOUND THEN RETURN NULL; END IF;
      many := new_image.many;
    ELSIF readable THEN
      -- Once the table has children, their rows would pass for its own.
      SELECT NOT EXISTS (SELECT FROM pg_inherits WHERE inhparent = TG_RELID) AS childless,
             EXISTS (SELECT FROM old_rows OFFSET 1) AS many%5$s INTO old_image FROM old_rows r;
      IF NOT FOUND THEN RETURN NULL; END IF;
      readable := old_image.childless;
      many := old_image.many;
      IF TG_OP = 'UPDATE' THEN SELECT false AS many%5$s INTO new_image FROM new_rows r; END IF;
    END IF;
  EXCEPTION WHEN OTHERS THEN
    IF to_regclass(%1$L) IS NULL THEN RETURN NULL; END IF;
    readable := false;
  END;

  IF NOT readable THEN
    INSERT INTO %1$s (rel, sign, images) VALUES (TG_RELID, 0, 0);
  ELSIF many THEN
    DECLARE
      side integer;
      chunks refcursor;
      chunk record;
    BEGIN
      FOREACH side IN ARRAY CASE TG_OP WHEN 'INSERT' THEN '{1}' WHEN 'DELETE' THEN '{-1}' ELSE '{-1, 1}'::integer[] END LOOP
        IF side < 0 THEN
          OPEN chunks NO SCROLL FOR %8$s;
        ELSE
          OPEN chunks NO SCROLL FOR %9$s;
        END IF;
        LOOP
          BEGIN
            FETCH chunks INTO chunk;
          EXCEPTION WHEN OTHERS THEN
            readable := false;
          END;
          EXIT WHEN NOT (FOUND AND readable);
          INSERT INTO %1$s (rel, sign, images%2$s) VALUES (TG_RELID, side, chunk.images%10$s);
        END LOOP;
        CLOSE chunks;
      END LOOP;
      IF NOT readable THEN INSERT INTO %1$s (rel, sign, images) VALUES (TG_RELID, 0, 0); END IF;
    END;
  ELSE
    IF TG_OP <> 'INSERT' THEN INSERT INTO %1$s (rel, sign, images%2$s) VALUES (TG_RELID, -1, 1%6$s); END IF;
    IF TG_OP <> 'DELETE' THEN INSERT INTO %1$s (rel, sign, images%2$s) VALUES (TG_RELID, 1, 1%7$s); END IF;
  END IF;
  RETURN NULL;
END $body$;
  -- Chunks are cut by bytes: a count of rows could pass the 1 GB limit of an array.
  chunks CONSTANT text := $chunks$SELECT count(*) AS images%s
            FROM (SELECT *, sum(%s%s) OVER (ROWS UNBOUNDED PRECEDING) / 1000000 AS part
                  FROM (SELECT %s FROM %s r OFFSET 0) image) sized
            GROUP BY part$chunks$;
  -- These are grouped as they are, which is cheaper than grouping their text.
  small CONSTANT regtype[] := '{boolean, int2, int4, int8, numeric, real, float8, date, time, timestamp, timestamptz, uuid}';
  c record;
BEGIN
  SELECT string_agg(format(', %I', shadow_name), '') AS names,
         string_agg(format('ARRAY[%s]', penstock.text_sql(source, name, 'OLD')), ', ') AS old_row,
         string_agg(format('ARRAY[%s]', penstock.text_sql(source, name, 'NEW')), ', ') AS new_row,
         string_agg(format(', ARRAY[%s] AS f%s', penstock.text_sql(source, name, 'r'), n), '') AS first_row,
         string_agg(format(', old_image.f%s', n), '') AS old_fields,
         string_agg(format(', new_image.f%s', n), '') AS new_fields,
         string_agg(CASE WHEN type = ANY (small) THEN format('r.%I', name)
                         ELSE penstock.text_sql(source, name, 'r') END || ' AS f' || n, ', ') AS numbered,
         string_agg(format(', array_agg(f%1$s)::text[] AS f%1$s', n), '') AS packed,
         string_agg(format(', chunk.f%s', n), '') AS chunk_fields,
         string_agg(CASE WHEN type <> ALL (small) THEN format(' + coalesce(octet_length(f%s), 0)', n)
                         WHEN type = 'numeric'::regtype THEN format(' + coalesce(pg_column_size(f%s), 0)', n) END, '') AS bytes,
         16 * count(*) AS overhead
  INTO c
  FROM (SELECT *, row_number() OVER () AS n FROM penstock.captured_columns(source) WHERE type IS NOT NULL) numbered;

  RETURN format('CREATE OR REPLACE FUNCTION penstock.%I() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER
                 SET search_path = pg_catalog, pg_temp %s %s AS %L',
    (SELECT trigger_function FROM penstock.source WHERE name = $1),
    CASE WHEN NOT penstock.in_tree(to_regclass(source)) THEN 'SET jit = off' END, -- for the transition tables' queries
    (SELECT string_agg(DISTINCT s, ' ') FROM penstock.captured_columns(source), penstock.text_settings(type) s),
    format(body, penstock.shadow_table(source), c.names, c.old_row, c.new_row, c.first_row, c.old_fields, c.new_fields,
           format(chunks, c.packed, c.overhead, c.bytes, c.numbered, 'old_rows'),
           format(chunks, c.packed, c.overhead, c.bytes, c.numbered, 'new_rows'), c.chunk_fields));
END $$;
