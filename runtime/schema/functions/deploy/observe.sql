-- What the catalog now says of an assumption. A view gives only a version, since
-- its text differs between servers.
CREATE OR REPLACE FUNCTION penstock.observe(a penstock.assumption) RETURNS text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET quote_all_identifiers = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
  relation CONSTANT oid := CASE WHEN a.kind NOT IN ('function', 'name') THEN to_regclass(a.object) END;
BEGIN
  -- Constraints do not hold across inheritance children.
  IF a.kind IN ('key', 'not null') AND EXISTS (
       SELECT FROM pg_inherits WHERE inhparent = relation AND pg_partition_root(relation) IS NULL) THEN
    RETURN 'not enforced in its children';
  END IF;
  CASE a.kind
  WHEN 'column' THEN
    RETURN (SELECT format_type(atttypid, atttypmod) || CASE WHEN attcollation = 0 OR (atttypid, attcollation) = ('text'::regtype, 100) THEN '' ELSE coalesce(
                     (SELECT format(' COLLATE %s.%I', collnamespace::regnamespace, collname) FROM pg_collation
                      WHERE oid = attcollation AND oid <> (SELECT typcollation FROM pg_type WHERE oid = atttypid)), '') END
            FROM pg_attribute WHERE attrelid = relation AND attname = a.detail::name);
  WHEN 'not null' THEN
    RETURN (SELECT 'present' FROM pg_attribute WHERE attrelid = relation AND attname = a.detail::name AND attnotnull);
  WHEN 'columns' THEN
    RETURN (SELECT 'all' FROM pg_attribute WHERE attrelid = relation AND attnum > 0 AND NOT attisdropped
            HAVING array_agg(attname ORDER BY attnum) = a.detail::name[]);
  WHEN 'key' THEN
    RETURN (SELECT a.value FROM pg_index
            WHERE indrelid = relation AND indisunique AND indisvalid AND indpred IS NULL AND indexprs IS NULL
              AND (indnullsnotdistinct OR a.value = 'unique')
              AND a.detail::name[] @> ARRAY(SELECT attname FROM pg_attribute
                                           WHERE attrelid = relation AND attnum = ANY (indkey[:indnkeyatts - 1]))
            LIMIT 1);
  WHEN 'name' THEN
    RETURN coalesce((SELECT 'taken' FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace
                     WHERE nspname = a.detail::name AND relname = a.object::name), 'free');
  WHEN 'function' THEN
    RETURN (SELECT CASE provolatile WHEN 'i' THEN 'IMMUTABLE' ELSE 'not IMMUTABLE' END FROM pg_proc WHERE oid = to_regprocedure(a.object));
  WHEN 'view' THEN
    RETURN (SELECT oid || ':' || xmin FROM pg_rewrite WHERE ev_class = relation AND ev_type = '1');
  END CASE;
END $$;
