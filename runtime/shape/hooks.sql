-- What of the user's would act on writes to the table $1, each as a shape.Detour.
-- With $2, Penstock's capture too.
WITH member AS (
  SELECT unnest(root::oid || ARRAY(SELECT relid::oid FROM pg_partition_tree(root)))::regclass AS rel
  FROM to_regclass($1::jsonb #>> '{}') root),
hook (rel, kind, name, enabled, events) AS (
  SELECT rel, 'TRIGGER', tgname, tgenabled, tgtype
  FROM member JOIN pg_trigger ON tgrelid = rel JOIN pg_proc p ON p.oid = tgfoid JOIN pg_namespace n ON n.oid = p.pronamespace
  WHERE NOT tgisinternal AND (nspname <> 'penstock' OR $2::jsonb = 'true' AND proname <> 'refuse_write')
  UNION ALL
  SELECT rel, 'RULE', rulename, ev_enabled, CASE ev_type WHEN '3' THEN 4 WHEN '4' THEN 8 ELSE 16 END
  FROM member JOIN pg_rewrite ON ev_class = rel),
detour (events, object, exclusive, lift, restore) AS (
  SELECT events, format('%s %I on %s', lower(kind), name, rel), kind = 'RULE',
         format('ALTER TABLE ONLY %s DISABLE %s %I', rel, kind, name),
         format('ALTER TABLE ONLY %s ENABLE %s%s %I', rel, CASE enabled WHEN 'A' THEN 'ALWAYS ' WHEN 'R' THEN 'REPLICA ' END, kind, name)
  FROM hook WHERE enabled <> 'D'
  UNION ALL
  SELECT -1, format('forced row security on %s', rel), true,
         format('ALTER TABLE ONLY %s NO FORCE ROW LEVEL SECURITY', rel), format('ALTER TABLE ONLY %s FORCE ROW LEVEL SECURITY', rel)
  FROM member JOIN pg_class ON oid = rel WHERE relforcerowsecurity AND row_security_active(rel))
SELECT json_agg(json_build_object('object', object, 'exclusive', exclusive, 'lift', lift, 'restore', ARRAY[restore], 'events', events) ORDER BY object) FROM detour
