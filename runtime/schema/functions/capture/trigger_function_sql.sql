-- The statement that creates a source's trigger function.
--
-- The function depends on nothing of the application's, so it blocks no ALTER
-- TABLE. Whatever can fail is read inside an EXCEPTION block, and a failure is
-- logged as sign 0. Writing is done outside, so it uses no subtransaction ids.
CREATE OR REPLACE FUNCTION penstock.trigger_function_sql(source text) RETURNS text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  -- 1 the shadow table, 2 its columns, 3 and 4 the values of OLD and NEW, 5 those of
  -- a transition table, 6 and 7 an image as arrays, 8 and 9 chunks, 10 a chunk's arrays.
  body CONSTANT text := $body$
DECLARE
  old_image text[];
  new_image text[];
  many boolean;
  readable boolean;
BEGIN
  BEGIN
    readable := TG_OP <> 'TRUNCATE' AND %1$L::regclass IS NOT NULL; -- raises if it was dropped
    IF TG_LEVEL = 'ROW' THEN
      IF TG_OP <> 'INSERT' THEN old_image := ARRAY[%3$s]::text[]; END IF;
      IF TG_OP <> 'DELETE' THEN new_image := ARRAY[%4$s]::text[]; END IF;
    ELSIF readable THEN
      IF TG_OP <> 'INSERT' THEN
        -- Once the table has children, their rows would pass for its own.
        SELECT ARRAY[%5$s]::text[], EXISTS (SELECT FROM old_rows OFFSET 1),
               NOT EXISTS (SELECT FROM pg_inherits WHERE inhparent = TG_RELID)
        INTO old_image, many, readable FROM old_rows r;
      END IF;
      IF TG_OP <> 'DELETE' THEN
        SELECT ARRAY[%5$s]::text[], EXISTS (SELECT FROM new_rows OFFSET 1) INTO new_image, many FROM new_rows r;
      END IF;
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
    IF old_image IS NOT NULL THEN INSERT INTO %1$s (rel, sign, images%2$s) VALUES (TG_RELID, -1, 1%6$s); END IF;
    IF new_image IS NOT NULL THEN INSERT INTO %1$s (rel, sign, images%2$s) VALUES (TG_RELID, 1, 1%7$s); END IF;
  END IF;
  RETURN NULL;
END $body$;
  -- Chunks are cut by bytes: a count of rows could pass the 1 GB limit of an array.
  chunks CONSTANT text := $chunks$SELECT count(*) AS images%s
            FROM (SELECT *, sum(%s%s) OVER (ROWS UNBOUNDED PRECEDING) / 1000000 AS part
                  FROM (SELECT %s FROM %s r OFFSET 0) image) sized
            GROUP BY part$chunks$;
  c record;
BEGIN
  SELECT string_agg(format(', %I', shadow_name), '') AS names,
         string_agg(format('OLD.%I::text', name), ', ') AS old_values,
         string_agg(format('NEW.%I::text', name), ', ') AS new_values,
         string_agg(format('r.%I::text', name), ', ') AS row_values,
         string_agg(format('r.%I::text AS c%s', name, n), ', ') AS numbered,
         string_agg(format(', old_image[%1$s:%1$s]', n), '') AS old_arrays,
         string_agg(format(', new_image[%1$s:%1$s]', n), '') AS new_arrays,
         string_agg(format(', array_agg(c%1$s) AS c%1$s', n), '') AS packed,
         string_agg(format(', chunk.c%s', n), '') AS chunk_arrays,
         string_agg(format(' + coalesce(octet_length(c%s), 0)', n), '') AS bytes,
         8 * count(*) AS overhead
  INTO c
  FROM (SELECT *, row_number() OVER () AS n FROM penstock.captured_columns(source) WHERE type IS NOT NULL) numbered;

  RETURN format('CREATE OR REPLACE FUNCTION penstock.%I() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER
                 SET search_path = pg_catalog, pg_temp SET jit = off %s AS %L',
    (SELECT trigger_function FROM penstock.source WHERE name = $1),
    (SELECT string_agg(DISTINCT s, ' ') FROM penstock.captured_columns(source), penstock.text_settings(type) s),
    format(body, penstock.shadow_table(source), c.names, c.old_values, c.new_values, c.row_values, c.old_arrays, c.new_arrays,
           format(chunks, c.packed, c.overhead, c.bytes, c.numbered, 'old_rows'),
           format(chunks, c.packed, c.overhead, c.bytes, c.numbered, 'new_rows'), c.chunk_arrays));
END $$;
