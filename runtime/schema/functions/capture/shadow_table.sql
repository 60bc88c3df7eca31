-- A source's shadow table; NULL if it has none.
CREATE OR REPLACE FUNCTION penstock.shadow_table(source text) RETURNS regclass
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
  SELECT to_regclass(format('penstock.%I', shadow)) FROM penstock.source WHERE name = $1
$$;
