-- Describes everything about target that a swap would lose.
CREATE OR REPLACE FUNCTION penstock.swap_obstacles(target regclass, fresh regclass)
RETURNS text[] LANGUAGE plpgsql STABLE
SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
  t pg_class := (SELECT c FROM pg_class c WHERE oid = target);
  f pg_class := (SELECT c FROM pg_class c WHERE oid = fresh);
BEGIN
  RETURN ARRAY(
    SELECT penstock.swap_lost_dependents(target, fresh)
    UNION
    SELECT 'its tie to ' || pg_describe_object(refclassid, refobjid, refobjsubid) -- a parent, a type, an extension
    FROM pg_depend
    WHERE classid = 'pg_class'::regclass AND objid = target AND objsubid = 0
      AND refclassid NOT IN ('pg_namespace'::regclass, 'pg_am'::regclass)
    UNION
    SELECT 'its partitioning, persistence or access method'
    WHERE (t.relkind, t.relpersistence, t.relam) <> ('r', f.relpersistence, f.relam)
    UNION
    SELECT format('publication %I', pubname) FROM pg_publication
    WHERE puballtables OR oid IN (SELECT pnpubid FROM pg_publication_namespace WHERE pnnspid = t.relnamespace)
    UNION
    SELECT 'the privileges or the comment of its row type' FROM pg_type
    WHERE oid = t.reltype AND (typacl IS NOT NULL OR obj_description(oid, 'pg_type') IS NOT NULL)
    UNION
    SELECT 'its place in a subscription' FROM pg_subscription_rel WHERE srrelid = target
    UNION
    SELECT format('security label %L', label) FROM pg_seclabel WHERE classoid = 'pg_class'::regclass AND objoid = target
    UNION
    SELECT format('the grant by %s to %s', grantor::regrole, penstock.swap_role(grantee)) -- only they can repeat it
    FROM penstock.swap_privileges(target) WHERE grantor <> t.relowner
    UNION
    SELECT format('the replica identity on index %s', indexrelid::regclass) FROM pg_index
    WHERE indrelid = target AND indisreplident
      AND indexrelid IN (SELECT outdated FROM penstock.swap_unmatched_indexes(target, fresh))
    UNION
    SELECT unnest(penstock.swap_positional_readers(target, fresh))
    ORDER BY 1);
END
$$;
