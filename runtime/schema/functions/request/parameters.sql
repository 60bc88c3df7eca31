-- A request's parameters are settings that last for its transaction. The planner
-- sees their values, and so can choose a TID range or an index.
CREATE OR REPLACE FUNCTION penstock.request_id() RETURNS bigint LANGUAGE sql STABLE PARALLEL SAFE
RETURN nullif(current_setting('penstock.request', true), '')::bigint;

-- The package's units: the first, and the one after the last.
CREATE OR REPLACE FUNCTION penstock.first_unit() RETURNS bigint LANGUAGE sql STABLE PARALLEL SAFE
RETURN current_setting('penstock.first_unit')::bigint;

CREATE OR REPLACE FUNCTION penstock.end_unit() RETURNS bigint LANGUAGE sql STABLE PARALLEL SAFE
RETURN current_setting('penstock.end_unit')::bigint;

-- The same where the units are pages.
CREATE OR REPLACE FUNCTION penstock.first_tid() RETURNS tid LANGUAGE sql STABLE PARALLEL SAFE
RETURN current_setting('penstock.first_tid')::tid;

CREATE OR REPLACE FUNCTION penstock.end_tid() RETURNS tid LANGUAGE sql STABLE PARALLEL SAFE
RETURN current_setting('penstock.end_tid')::tid;

-- The rows at which a delta's work table shows that a rebuild is cheaper. It is 0
-- once one has, and NULL where there may be no rebuild.
CREATE OR REPLACE FUNCTION penstock.budget() RETURNS bigint LANGUAGE sql STABLE PARALLEL SAFE
RETURN nullif(current_setting('penstock.budget', true), '')::bigint;
