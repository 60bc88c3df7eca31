-- The composite type of a source's images, which shares its name with the trigger
-- function; NULL if it has none.
CREATE OR REPLACE FUNCTION penstock.image_type(source text) RETURNS regtype
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN (SELECT to_regtype(format('penstock.%I', trigger_function)) FROM penstock.source WHERE name = $1);
END $$;
