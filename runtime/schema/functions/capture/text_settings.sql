-- The settings under which a value's text does not depend on the session.
CREATE OR REPLACE FUNCTION penstock.text_settings() RETURNS text[]
LANGUAGE sql IMMUTABLE AS $$
  SELECT ARRAY['DateStyle = ISO', 'TimeZone = UTC', 'IntervalStyle = postgres', 'extra_float_digits = 3',
               'bytea_output = hex', 'lc_monetary = ''C''', 'quote_all_identifiers = off']
$$;
