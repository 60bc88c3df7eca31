-- Every privilege on a table, and on its columns. Grantee 0 is PUBLIC.
CREATE OR REPLACE FUNCTION penstock.swap_privileges(relation regclass)
RETURNS TABLE (attname name, grantor oid, grantee oid, privilege text, grantable boolean)
LANGUAGE plpgsql STABLE
SET search_path = pg_catalog, pg_temp
AS $$
#variable_conflict use_column
BEGIN
  RETURN QUERY
  SELECT NULL::name, p.* FROM pg_class, aclexplode(coalesce(relacl, acldefault('r', relowner))) p
  WHERE oid = relation
  UNION ALL
  SELECT attname, p.* FROM pg_attribute, aclexplode(attacl) p
  WHERE attrelid = relation AND NOT attisdropped;
END
$$;
