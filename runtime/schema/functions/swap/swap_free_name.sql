-- The wanted name or, if the neighbour's schema has it, the first free one with a number.
CREATE OR REPLACE FUNCTION penstock.swap_free_name(neighbour regclass, wanted name)
RETURNS name LANGUAGE plpgsql STABLE
SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
  home      oid := (SELECT relnamespace FROM pg_class WHERE oid = neighbour);
  candidate name := wanted;
  attempt   integer := 1;
BEGIN
  WHILE EXISTS (SELECT FROM pg_class WHERE relname = candidate AND relnamespace = home) LOOP
    attempt := attempt + 1;
    WHILE octet_length(wanted || '_' || attempt) > 63 LOOP
      wanted := left(wanted, -1);
    END LOOP;
    candidate := wanted || '_' || attempt;
  END LOOP;
  RETURN candidate;
END
$$;
