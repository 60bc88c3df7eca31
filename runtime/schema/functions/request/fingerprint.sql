-- Differs between two snapshots if the load's result may have changed without a
-- trace in its shadow tables, or if one of its assumptions may have.
CREATE OR REPLACE FUNCTION penstock.source_fingerprint(l penstock.load) RETURNS text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  facts text[] := ARRAY[(pg_control_system()).system_identifier::text,
                        current_setting('lc_numeric'), current_setting('lc_time'), current_setting('lc_monetary')];
BEGIN
  facts := facts
    || ARRAY(SELECT concat(penstock.capture_fingerprint(source, columns), extract(epoch FROM shed_at))
             FROM penstock.consumer WHERE load = l.name ORDER BY source)
    || ARRAY(SELECT CASE WHEN kind = 'function' THEN penstock.function_version(object) ELSE penstock.observe(a) END
             FROM penstock.assumption a WHERE load = l.name ORDER BY kind, object, detail);
  facts := facts || ARRAY(SELECT extract(epoch FROM (penstock.archive_of(source)).attached_at)::text FROM unnest(l.archives) source);
  IF l.polled <> '[]' THEN
    facts := facts || penstock.capture_fingerprint(l.polled -> 0 ->> 'source', '{}', false) || penstock.last_rewrite(l.polled -> 0 ->> 'source');
  END IF;
  RETURN encode(sha256(convert_to(facts::text, 'UTF8')), 'hex');
END $$;

CREATE OR REPLACE FUNCTION penstock.function_version(signature text) RETURNS text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN (SELECT oid || ':' || xmin FROM pg_proc WHERE oid = to_regprocedure(signature));
END $$;

-- Differs once the target, or a partition of it, has been replaced, emptied or rewritten by someone else.
CREATE OR REPLACE FUNCTION penstock.target_fingerprint(l penstock.load) RETURNS text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN concat(':', to_regclass(l.target)::oid, ':', coalesce(pg_relation_filenode(to_regclass(l.target))::text,
    (SELECT md5(string_agg(relid::oid || ':' || pg_relation_filenode(relid), ' ' ORDER BY relid)) FROM pg_partition_tree(to_regclass(l.target)))));
END $$;
