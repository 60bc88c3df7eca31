-- Replaces a list of objects' addresses, in a setting, with whether each exists.
DO $$
DECLARE
  address record;
  present boolean[] := '{}';
BEGIN
  FOR address IN SELECT * FROM json_to_recordset(current_setting('penstock.addresses')::json) a (type text, object_names text[], object_args text[]) LOOP
    BEGIN
      PERFORM pg_get_object_address(address.type, address.object_names, address.object_args);
      RAISE SQLSTATE 'PS001'; -- gives up the lock on it
    EXCEPTION WHEN OTHERS THEN
      present := present || (SQLSTATE = 'PS001');
    END;
  END LOOP;
  PERFORM set_config('penstock.addresses', to_json(present)::text, true);
END $$
