-- The newest $2 requests of the loads named in $1, or of all, each as a load.Request.
SELECT json_build_object(
         'id', r.id, 'name', r.load, 'kind', r.kind, 'mode', r.mode, 'reason', r.reason,
         'state', penstock.request_state(r), 'error', r.error,
         'started_at', r.started_at, 'finished_at', r.finished_at,
         'inserted', r.inserted, 'updated', r.updated, 'deleted', r.deleted,
         'packages', (SELECT coalesce(json_agg(p ORDER BY p.number), '[]')
                      FROM penstock.package p WHERE p.request = r.id))
FROM penstock.request r
WHERE coalesce(cardinality($1::text[]), 0) = 0 OR r.load = ANY ($1)
ORDER BY r.id DESC
LIMIT nullif($2::bigint, 0)
