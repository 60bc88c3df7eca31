-- The statement that creates a source's trigger function.
--
-- The function depends on nothing of the application's, so it blocks no ALTER
-- TABLE. Whatever can fail is read inside an EXCEPTION block, and a failure is
-- logged as a gap. Writing is done outside, so it uses no subtransaction ids.
--
-- For a tree it may run under the writer's search_path. Every function, operator
-- and type outside the parts for statements must therefore name its schema.
CREATE OR REPLACE FUNCTION penstock.trigger_function_sql(source text) RETURNS text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  -- 1 the shadow table, 2 the image type, 3 and 4 the images of OLD and NEW, 5 to 7 the parts for statements.
  body CONSTANT text := $body$
DECLARE
  batch %2$s[];%5$s
BEGIN
  BEGIN
    IF %1$L::pg_catalog.regclass IS NULL THEN -- raises if it was dropped
      NULL;%6$s
    ELSIF TG_OP OPERATOR(pg_catalog.=) 'INSERT' THEN
      batch := ARRAY[%4$s];
    ELSIF TG_OP OPERATOR(pg_catalog.=) 'UPDATE' THEN
      batch := ARRAY[%3$s,
                     %4$s];
    ELSIF TG_OP OPERATOR(pg_catalog.=) 'DELETE' THEN
      batch := ARRAY[%3$s];
    END IF;
  EXCEPTION WHEN OTHERS THEN
    IF pg_catalog.to_regclass(%1$L) IS NULL THEN RETURN NULL; END IF;
  END;
%7$s
  INSERT INTO %1$s (rel, images, batch) VALUES (TG_RELID, pg_catalog.cardinality(batch), batch);
  RETURN NULL;
END $body$;

  -- 1 and 2 are the old and new images of r. A statement of one row needs no more.
  first_row CONSTANT text := $first$
    ELSIF TG_LEVEL = 'STATEMENT' THEN
      IF TG_OP = 'INSERT' THEN
        SELECT ARRAY(SELECT %2$s FROM new_rows r LIMIT 1), EXISTS (SELECT FROM new_rows OFFSET 1) INTO batch, many;
      ELSIF TG_OP = 'UPDATE' THEN
        SELECT ARRAY(SELECT %1$s FROM old_rows r LIMIT 1)
            || ARRAY(SELECT %2$s FROM new_rows r LIMIT 1), EXISTS (SELECT FROM old_rows OFFSET 1) INTO batch, many
        WHERE NOT EXISTS (SELECT FROM pg_inherits WHERE inhparent = TG_RELID); -- a child's rows would pass for its own
      ELSIF TG_OP = 'DELETE' THEN
        SELECT ARRAY(SELECT %1$s FROM old_rows r LIMIT 1), EXISTS (SELECT FROM old_rows OFFSET 1) INTO batch, many
        WHERE NOT EXISTS (SELECT FROM pg_inherits WHERE inhparent = TG_RELID);
      END IF;
      IF cardinality(batch) = 0 THEN RETURN NULL; END IF;$first$;

  -- 1 the shadow table, 2 and 3 the queries of old and new batches.
  all_rows CONSTANT text := $all$
  IF many THEN
    DECLARE
      side integer;
      batches refcursor;
      fetched record;
      readable boolean := true;
    BEGIN
      FOREACH side IN ARRAY CASE TG_OP WHEN 'INSERT' THEN '{1}' WHEN 'DELETE' THEN '{-1}' ELSE '{-1, 1}'::integer[] END LOOP
        IF side < 0 THEN
          OPEN batches NO SCROLL FOR %2$s;
        ELSE
          OPEN batches NO SCROLL FOR %3$s;
        END IF;
        LOOP
          BEGIN
            FETCH batches INTO fetched;
          EXCEPTION WHEN OTHERS THEN
            readable := false;
          END;
          EXIT WHEN NOT (FOUND AND readable);
          INSERT INTO %1$s (rel, images, batch) VALUES (TG_RELID, fetched.count, fetched.array_agg);
        END LOOP;
        CLOSE batches;
      END LOOP;
      IF readable THEN RETURN NULL; END IF;
      batch := NULL;
    END;
  END IF;
$all$;
  -- Batches are cut by bytes: a count of rows could pass the 1 GB limit of an array.
  batches CONSTANT text := $batches$SELECT count(*), array_agg(image)
            FROM (SELECT image, sum(pg_column_size(image)) OVER (ROWS UNBOUNDED PRECEDING) / 1000000 AS part
                  FROM (SELECT %s AS image FROM %s r OFFSET 0) imaged) sized
            GROUP BY part$batches$;

  shadow CONSTANT regclass := penstock.shadow_table(source);
  plain CONSTANT boolean := NOT penstock.in_tree(to_regclass(source));
  old_image CONSTANT text := penstock.image_sql(source, 'r', -1);
  new_image CONSTANT text := penstock.image_sql(source, 'r', 1);
BEGIN
  RETURN format('CREATE OR REPLACE FUNCTION penstock.%I() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER %s AS %L',
    (SELECT trigger_function FROM penstock.source WHERE name = $1),
    'SET ' || array_to_string(penstock.trigger_settings(source), ' SET '),
    format(body, shadow, penstock.image_type(source), penstock.image_sql(source, 'OLD', -1), penstock.image_sql(source, 'NEW', 1),
           CASE WHEN plain THEN E'\n  many boolean;' END,
           CASE WHEN plain THEN format(first_row, old_image, new_image) END,
           CASE WHEN plain THEN format(all_rows, shadow, format(batches, old_image, 'old_rows'), format(batches, new_image, 'new_rows')) END));
END $$;
