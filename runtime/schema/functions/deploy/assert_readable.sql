-- Raises, naming the GRANT, unless the caller can read and lock these relations.
CREATE OR REPLACE PROCEDURE penstock.assert_readable(relations text[])
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  relation text;
  schema regnamespace;
BEGIN
  FOREACH relation IN ARRAY relations LOOP
    schema := to_regnamespace(quote_ident((parse_ident(relation))[1]));
    IF NOT has_schema_privilege(schema::oid, 'USAGE') THEN
      RAISE insufficient_privilege USING MESSAGE = format('%I may not use schema %s', current_user, schema),
        HINT = format('GRANT USAGE ON SCHEMA %s TO %I;', schema, current_user);
    ELSIF to_regclass(relation) IS NULL THEN
      RAISE undefined_table USING MESSAGE = format('%s does not exist', relation),
        HINT = 'If it is the target of a load, run that first. Otherwise run penstock pull and penstock generate.';
    ELSIF NOT has_table_privilege(relation, 'SELECT') THEN
      RAISE insufficient_privilege USING MESSAGE = format('%I may not read %s', current_user, relation),
        HINT = format('GRANT SELECT ON %s TO %I;', relation, current_user);
    END IF;
  END LOOP;
END $$;
