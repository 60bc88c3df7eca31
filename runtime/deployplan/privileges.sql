-- What the role lacks to read $1, capture $2, keep the targets $3 and let the roles $4
-- read them, in the order of a script. A finding that no GRANT mends has no statement.
-- It asks by oid, since a name in a forbidden schema would raise.
WITH RECURSIVE named AS (
  SELECT DISTINCT use, name, (parse_ident(name))[1] AS schema, n.oid AS home, c.oid
  FROM (SELECT 'read', unnest($1::text[]) UNION SELECT 'capture', unnest($2::text[]) UNION SELECT 'target', unnest($3::text[])) u (use, name)
  LEFT JOIN pg_namespace n ON n.nspname = (parse_ident(name))[1]
  LEFT JOIN pg_class c ON c.relnamespace = n.oid AND c.relname = (parse_ident(name))[2]),
owned (oid) AS (
  SELECT oid FROM named WHERE use <> 'read'
  UNION SELECT inhrelid FROM pg_inherits JOIN owned ON inhparent = owned.oid),
reader AS (SELECT name, name = 'public' OR to_regrole(quote_ident(name)) IS NOT NULL AS present FROM unnest($4::text[]) name),
finding (turn, statement, reason, hides_state) AS (
  SELECT 1, format('CREATE ROLE %I;', name), 'grants names it', false FROM reader WHERE NOT present
  UNION
  SELECT 2, format('GRANT CREATE ON DATABASE %I TO %I;', current_database(), current_user), format('to create schema %I', schema), false
  FROM (SELECT schema FROM named WHERE use = 'target' UNION SELECT 'penstock') s
  WHERE to_regnamespace(quote_ident(schema)) IS NULL AND NOT has_database_privilege(current_database(), 'CREATE')
  UNION
  SELECT 3, format('GRANT %s TO %I;', nspowner::regrole, current_user), 'to use schema penstock', true
  FROM pg_namespace WHERE nspname = 'penstock' AND NOT has_schema_privilege(oid, 'CREATE')
  UNION
  SELECT 3, format('GRANT %s TO %I;', relowner::regrole, current_user), format('to act as the owner of %s.%I', relnamespace::regnamespace, relname), false
  FROM owned JOIN pg_class USING (oid) WHERE NOT pg_has_role(relowner, 'USAGE')
  UNION
  SELECT 4, format('GRANT USAGE ON SCHEMA %I TO %I;', schema, current_user), format('to reach %s', name), false
  FROM named WHERE NOT has_schema_privilege(home, 'USAGE')
  UNION
  SELECT 4, format('GRANT CREATE ON SCHEMA %I TO %I;', schema, current_user), format('to create %s', name), false
  FROM named WHERE use = 'target' AND NOT has_schema_privilege(home, 'CREATE')
  UNION
  SELECT 5, format('GRANT SELECT ON %s TO %I;', name, current_user), 'a load reads it', false
  FROM named WHERE use = 'read' AND NOT has_table_privilege(oid, 'SELECT')
  UNION
  SELECT 6, format('GRANT USAGE ON SCHEMA %I TO %I;', schema, reader.name), 'grants names it, and only the owner of the schema may give this', false
  FROM named, reader
  WHERE use = 'target' AND NOT has_schema_privilege(home, 'USAGE WITH GRANT OPTION')
    AND CASE WHEN present THEN NOT has_schema_privilege(reader.name::name, home, 'USAGE') ELSE true END
  UNION
  SELECT 7, '', format('%s does not exist', name), false
  FROM named WHERE use = 'read' AND oid IS NULL AND name <> ALL (coalesce($3::text[], '{}')) AND schema <> 'penstock')
SELECT statement, string_agg(reason, ', ' ORDER BY reason), bool_or(hides_state) FROM finding
GROUP BY turn, statement, CASE statement WHEN '' THEN reason END ORDER BY turn, statement, 2
