-- The expression that makes an image of a source's row, under any search_path.
-- It casts no value: the application can define casts, which may lose something
-- and would run with Penstock's rights.
CREATE OR REPLACE FUNCTION penstock.image_sql(source text, row_name text, sign integer) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
  SELECT format('ROW(%s%s)::%s', sign,
    string_agg(format(CASE WHEN c.type = c.field_type THEN ', penstock.exactly(%s.%I, NULL::pg_catalog.%I)'
                           ELSE ', CASE WHEN pg_catalog.num_nulls(%1$s.%2$I) OPERATOR(pg_catalog.=) 0 THEN pg_catalog.concat(%1$s.%2$I) END' END,
                      row_name, c.name, (SELECT typname FROM pg_type WHERE oid = c.type)), '' ORDER BY f.number),
    penstock.image_type(source))
  FROM penstock.captured_columns(source) c JOIN penstock.image_fields(source) f USING (field)
$$;
