-- FROM t AS x(a, b) and (t JOIN u) AS x(a, b) name columns by position. Once
-- columns move, the same text would silently read other ones.
CREATE OR REPLACE FUNCTION penstock.swap_positional_readers(target regclass, fresh regclass)
RETURNS text[] LANGUAGE plpgsql STABLE
SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
  alias_list constant text := ' (("[^"]*")+|\w+)\(';
  table_name constant text := regexp_replace(target::text, '([^\w\u0080-\U0010FFFF])', '\\\1', 'g');
  readers    text[];
BEGIN
  IF ARRAY(SELECT name FROM penstock.swap_columns(target) ORDER BY place)
   = ARRAY(SELECT name FROM penstock.swap_columns(fresh) ORDER BY place) THEN
    RETURN NULL;
  END IF;
  SELECT array_agg(object || ', which renames columns by position') INTO readers
  FROM (SELECT 'view ' || v.id, pg_get_viewdef(v.id), r.ev_action::text
        FROM penstock.swap_views(target) v JOIN pg_rewrite r ON r.oid = v.rule
        UNION ALL
        SELECT pg_describe_object(tableoid, oid, 0), pg_get_expr(clause, polrelid), clause::text
        FROM pg_policy, LATERAL (VALUES (polqual), (polwithcheck)) v (clause) WHERE polrelid = target
       ) reader (object, definition, tree)
  WHERE definition ~ (table_name || alias_list)
     OR definition ~ ('\)' || alias_list) AND tree ~ '\{JOINEXPR .*:alias \{ALIAS ([^{}]|\\.)*\} :rtindex';

  -- Printing a view locks the tables that it reads, which would keep another swap
  -- under that view waiting. Only a rollback lets go of them.
  RAISE SQLSTATE 'PS001';
EXCEPTION WHEN SQLSTATE 'PS001' THEN
  RETURN readers;
END
$$;
