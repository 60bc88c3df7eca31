-- open_request for a load that commits by package. No delta of it is too large,
-- and its first load is a delta from nothing.
CREATE OR REPLACE FUNCTION penstock.open_packages(
  load text, definition text, OUT request bigint, OUT rebuild boolean, OUT idle boolean, OUT reason text)
LANGUAGE plpgsql AS $$
DECLARE
  l CONSTANT penstock.load := penstock.deployed(load);
  first CONSTANT boolean := l.pointer IS NULL AND l.staged_by IS NULL AND pg_relation_size(l.target_table) = 0;
BEGIN
  SELECT * INTO request, rebuild, idle, reason FROM penstock.open_request(load, definition, CASE WHEN first THEN 'full' ELSE 'packages' END);
END $$;

-- The number before that of a new package: earlier requests' are applied first.
CREATE OR REPLACE FUNCTION penstock.last_package(load text) RETURNS integer
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
  SELECT coalesce(max(package), 0) FROM penstock.unit_of_work WHERE load = $1 AND state <> 'processed'
$$;

CREATE OR REPLACE FUNCTION penstock.packages_left(load text) RETURNS bigint
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
  SELECT count(DISTINCT package) FROM penstock.unit_of_work WHERE load = $1 AND state <> 'processed'
$$;

-- Makes one package, the last, of these; or of all that are left.
CREATE OR REPLACE PROCEDURE penstock.join_packages(load text, contributions regclass, package_column name, packages integer[] DEFAULT NULL)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  newest CONSTANT integer := penstock.last_package(load);
BEGIN
  UPDATE penstock.unit_of_work u SET package = newest, joined = true WHERE u.load = $1 AND state <> 'processed' AND (package = ANY (packages)) IS NOT FALSE;
  EXECUTE format('UPDATE %s SET %2$I = $1 WHERE (%2$I = ANY ($2)) IS NOT FALSE', contributions, package_column) USING newest, packages;
END $$;

-- Moves the pointer, since the staged contributions now stand for the changes.
CREATE OR REPLACE PROCEDURE penstock.stage_packages(load text, contributions regclass, package_column name)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  failed record;
  later integer[];
BEGIN
  -- Even of no rows, a sum without GROUP BY has one.
  IF penstock.last_package(load) = 0 AND penstock.pointer(load) IS NULL THEN
    INSERT INTO penstock.unit_of_work (request, part, load, package, keys) VALUES (penstock.request_id(), 1, load, 1, '{}');
  END IF;
  -- What was written after a package failed may correct it, so they commit together.
  SELECT request, package INTO failed FROM penstock.unit_of_work u WHERE u.load = $1 AND state = 'failed' ORDER BY package LIMIT 1;
  later := ARRAY(SELECT DISTINCT package FROM penstock.unit_of_work u WHERE u.load = $1 AND state <> 'processed' AND request > failed.request);
  IF later <> '{}' THEN
    CALL penstock.join_packages(load, contributions, package_column, later || failed.package);
  END IF;
  CALL penstock.move_pointer();
END $$;

-- Takes the next package for this transaction, and marks it processed. Returns its
-- number or NULL, and whether it was made of several. The caller holds the load's lock.
CREATE OR REPLACE FUNCTION penstock.next_package(load text, definition text, OUT due integer, OUT mixed boolean)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  latest bigint;
  logged integer;
BEGIN
  CALL penstock.assert_definition(load, definition);
  IF penstock.request_id() IS NULL THEN
    latest := max(id) FROM penstock.request r WHERE r.load = $1;
    CALL penstock.join_request(latest);
  END IF;
  SELECT package, joined INTO due, mixed FROM penstock.unit_of_work u WHERE u.load = $1 AND state <> 'processed' ORDER BY package LIMIT 1;
  UPDATE penstock.unit_of_work u SET state = 'processed' WHERE u.load = $1 AND state <> 'processed' AND package = due;
  -- A request that another overtook may meet a number twice.
  logged := max(number) FROM penstock.package WHERE request = penstock.request_id();
  CALL penstock.begin_package(greatest(due, logged + 1), 1, 0, NULL);
END $$;

CREATE OR REPLACE PROCEDURE penstock.fail_package(load text)
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
  UPDATE penstock.unit_of_work SET state = 'failed'
  WHERE load = $1 AND state = 'ready' AND package = (SELECT min(package) FROM penstock.unit_of_work WHERE load = $1 AND state <> 'processed')
$$;

-- A rebuild includes all that was staged before it.
CREATE OR REPLACE PROCEDURE penstock.supersede_packages(load text)
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
  UPDATE penstock.unit_of_work SET state = 'processed' WHERE load = $1 AND state <> 'processed'
$$;
