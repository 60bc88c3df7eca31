-- The views that read a table directly, and that we may replace.
CREATE OR REPLACE FUNCTION penstock.swap_views(relation regclass)
RETURNS TABLE (id regclass, rule oid, home regnamespace, options text[]) LANGUAGE plpgsql STABLE
SET search_path = pg_catalog, pg_temp
AS $$
#variable_conflict use_column
BEGIN
  RETURN QUERY
  SELECT DISTINCT v.oid::regclass, r.oid, v.relnamespace::regnamespace, v.reloptions
  FROM pg_depend d
  JOIN pg_rewrite r ON r.oid = d.objid AND r.rulename = '_RETURN'
  JOIN pg_class v ON v.oid = r.ev_class
  WHERE d.refclassid = 'pg_class'::regclass AND d.refobjid = relation AND d.classid = 'pg_rewrite'::regclass
    AND v.relkind = 'v' AND v.relpersistence <> 't' AND pg_has_role(v.relowner, 'USAGE');
END
$$;
