-- The steps that attach target's owner, comments, policies and views to the table
-- that will next have its name.
CREATE OR REPLACE FUNCTION penstock.swap_attachments(target regclass, fresh regclass)
RETURNS text[] LANGUAGE plpgsql STABLE
SET search_path = pg_catalog, pg_temp
AS $$
BEGIN
  RETURN ARRAY(
    WITH step (stage, object, command) AS (
      SELECT 1, 'its owner and row security', 'ALTER TABLE ' || target || unnest(ARRAY[
        ' OWNER TO ' || relowner::regrole,
        CASE WHEN relrowsecurity THEN ' ENABLE ROW LEVEL SECURITY' END,
        CASE WHEN relforcerowsecurity THEN ' FORCE ROW LEVEL SECURITY' END])
      FROM pg_class WHERE oid = target
      UNION ALL
      SELECT 2, pg_describe_object(tableoid, oid, 0), concat(
        format('CREATE POLICY %I ON %s', polname, target),
        CASE WHEN NOT polpermissive THEN ' AS RESTRICTIVE' END,
        ' FOR ', CASE polcmd WHEN 'r' THEN 'SELECT' WHEN 'a' THEN 'INSERT' WHEN 'w' THEN 'UPDATE' WHEN 'd' THEN 'DELETE' ELSE 'ALL' END,
        ' TO ', (SELECT string_agg(penstock.swap_role(id), ', ') FROM unnest(polroles) id),
        ' USING (' || pg_get_expr(polqual, polrelid) || ')',
        ' WITH CHECK (' || pg_get_expr(polwithcheck, polrelid) || ')')
      FROM pg_policy WHERE polrelid = target
      UNION ALL
      SELECT 3, 'view ' || id, format('CALL penstock.redefine_view(%L, %L, with_readers => true)', id, pg_get_viewdef(id))
      FROM penstock.swap_views(target)
      UNION ALL
      SELECT 4, 'the comment on ' || object, 'COMMENT ON ' || object || ' IS ' || quote_literal(description)
      FROM (SELECT 'TABLE ' || target, obj_description(target, 'pg_class')
            UNION ALL
            SELECT format('COLUMN %s.%I', target, name), description
            FROM penstock.swap_columns(target) t
            JOIN penstock.swap_columns(fresh) USING (name)
            JOIN pg_description ON objoid = target AND classoid = 'pg_class'::regclass AND objsubid = t.attnum
            UNION ALL
            SELECT format('POLICY %I ON %s', polname, target), obj_description(oid, 'pg_policy')
            FROM pg_policy WHERE polrelid = target) comment (object, description)
    )
    SELECT ARRAY[object, command] FROM step WHERE command IS NOT NULL ORDER BY stage, object, command);
END
$$;
