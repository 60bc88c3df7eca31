-- Gives fresh exactly the privileges of retired, and none that came from default
-- privileges. Those on a column that is gone go with it.
CREATE OR REPLACE FUNCTION penstock.swap_grants(retired regclass, fresh regclass)
RETURNS void LANGUAGE plpgsql
SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
  kept    name[] := ARRAY(SELECT attname FROM pg_attribute WHERE attrelid = fresh);
  command text;
BEGIN
  FOR command IN
    SELECT DISTINCT format('REVOKE ALL ON %s FROM %s', fresh, penstock.swap_role(grantee))
    FROM penstock.swap_privileges(fresh)
    WHERE (SELECT relacl::text FROM pg_class WHERE oid = fresh)
          IS DISTINCT FROM (SELECT relacl::text FROM pg_class WHERE oid = retired)
  LOOP
    EXECUTE command;
  END LOOP;

  FOR command IN
    SELECT format('GRANT %s ON %s TO %s%s',
                  string_agg(concat(privilege, ' (' || quote_ident(attname) || ')'), ', '),
                  fresh, penstock.swap_role(grantee), CASE WHEN grantable THEN ' WITH GRANT OPTION' END)
    FROM (SELECT * FROM penstock.swap_privileges(retired) WHERE attname IS NULL OR attname = ANY (kept)
          EXCEPT SELECT * FROM penstock.swap_privileges(fresh)) missing
    GROUP BY grantee, grantable
    -- A grant option that we hold would make us, not the owner, the grantor of what follows.
    ORDER BY grantable AND grantee <> 0 AND pg_has_role(grantee, 'USAGE'), grantee
  LOOP
    EXECUTE command;
  END LOOP;
END
$$;
