kind: migration
from: old
tables: ["public.*"]
delta:
  min_size: 100MB # loan gets a trigger, and branch moves in the downtime
  tables:
    public.member: {timestamp: updated_at}
