-- The expression that gives a source's column, in some row, as text. A cast will
-- not do where it may lose something: the application can define its own, and
-- that of an unbounded bpchar drops trailing spaces.
CREATE OR REPLACE FUNCTION penstock.text_sql(source text, column_name name, row_name text) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
  SELECT format(CASE WHEN atttypid >= 16384 OR atttypid = 'bpchar'::regtype AND atttypmod < 0
                     THEN 'CASE WHEN num_nulls(%1$s.%2$I) = 0 THEN concat(%1$s.%2$I) END'
                     ELSE '%s.%I::text' END, row_name, attname)
  FROM pg_attribute WHERE attrelid = to_regclass(source) AND attname = column_name
$$;
