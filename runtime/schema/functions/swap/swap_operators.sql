-- The operators, other than built-in ones, that a table's views, policies and
-- user's indexes use. USING, NULLIF and IS DISTINCT FROM are printed with no schema
-- for theirs, so a copy can bind another; comparing these shows it.
CREATE OR REPLACE FUNCTION penstock.swap_operators(relation regclass)
RETURNS text[] LANGUAGE plpgsql STABLE
SET search_path = pg_catalog, pg_temp
AS $$
BEGIN
  RETURN ARRAY(
    SELECT format('the use of operator %s by %s', d.refobjid::regoperator, pg_describe_object(d.classid, d.objid, 0))
    FROM (SELECT DISTINCT classid, objid FROM pg_depend
          WHERE refclassid = 'pg_class'::regclass AND refobjid = relation) dependent
    JOIN pg_depend d USING (classid, objid)
    WHERE d.refclassid = 'pg_operator'::regclass);
END
$$;
