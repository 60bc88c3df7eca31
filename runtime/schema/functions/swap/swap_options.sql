-- Options from the catalog, as WITH (…) and SET (…) spell them. NULL for none.
CREATE OR REPLACE FUNCTION penstock.swap_options(options text[], prefix text DEFAULT '')
RETURNS text LANGUAGE sql STABLE STRICT
SET search_path = pg_catalog, pg_temp
AS $$
  SELECT '(' || string_agg(format('%s%I = %L', prefix, option_name, option_value), ', ') || ')'
  FROM pg_options_to_table(options)
$$;
