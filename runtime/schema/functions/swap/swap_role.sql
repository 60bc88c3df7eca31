-- A role as GRANT and CREATE POLICY spell it.
CREATE OR REPLACE FUNCTION penstock.swap_role(id oid)
RETURNS text LANGUAGE sql STABLE
SET search_path = pg_catalog, pg_temp
AS $$
  SELECT CASE id WHEN 0 THEN 'PUBLIC' ELSE id::regrole::text END
$$;
