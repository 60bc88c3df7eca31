-- The functions with the ids in $1. A user's aggregate is always marked
-- IMMUTABLE, so it is judged by the functions that it is made of.
SELECT p.proname::text,
       format('%s.%I(%s)', p.pronamespace::regnamespace, p.proname, oidvectortypes(p.proargtypes)),
       p.oid < 16384,
       greatest(p.provolatile::text,
                (SELECT max(part.provolatile::text) FROM pg_aggregate a
                 JOIN pg_proc part ON part.oid IN (a.aggtransfn, a.aggfinalfn)
                 WHERE a.aggfnoid = p.oid AND p.oid >= 16384)),
       p.prokind = 'a', p.proretset,
       ARRAY(SELECT name FROM unnest(p.proargnames, p.proargmodes) arg (name, mode) WHERE mode IN ('o', 'b', 't'))
       || ARRAY(SELECT attname::text FROM pg_attribute JOIN pg_type t ON t.typrelid = attrelid
                WHERE t.oid = p.prorettype AND attnum > 0 AND NOT attisdropped ORDER BY attnum)
FROM pg_proc p
WHERE p.oid = ANY ($1::text[]::oid[])
ORDER BY 2
