-- A call does not parse unless the value has the sample's very type. It is inlined,
-- so it costs nothing a row.
CREATE OR REPLACE FUNCTION penstock.exactly(value anyelement, sample anyelement) RETURNS anyelement
LANGUAGE sql IMMUTABLE AS 'SELECT $1';
