-- A source's shadow table; NULL if it has none.
CREATE OR REPLACE FUNCTION penstock.shadow_table(source text) RETURNS regclass
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN (SELECT to_regclass(format('penstock.%I', shadow)) FROM penstock.source WHERE name = $1);
END $$;
