-- After a merge in place: builds on target those of Penstock's indexes that only
-- fresh has. Readers carry on meanwhile.
CREATE OR REPLACE FUNCTION penstock.add_missing_indexes(target regclass, fresh regclass)
RETURNS void LANGUAGE plpgsql
SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
  missing record;
  chosen  name;
BEGIN
  FOR missing IN SELECT * FROM penstock.swap_unmatched_indexes(target, fresh) WHERE outdated IS NULL ORDER BY name LOOP
    PERFORM penstock.lock_politely(ARRAY[target], ARRAY['SHARE']);
    chosen := penstock.swap_free_name(target, missing.name);
    EXECUTE format('CREATE %s %I ON %s %s', missing.kind, chosen, target, missing.method);
    EXECUTE format('COMMENT ON INDEX %s.%I IS %L',
                   (SELECT relnamespace::regnamespace FROM pg_class WHERE oid = target), chosen, 'Built by Penstock.');
  END LOOP;
END
$$;
