-- When its pending changes were last dropped for their size.
ALTER TABLE penstock.consumer ADD shed_at timestamptz;

-- Apart from the request's own row, which that holds locked while it runs.
CREATE TABLE penstock.cancellation (request bigint PRIMARY KEY);

-- The ranges of a request that workers on several machines have taken. A row commits with its range's rows.
CREATE TABLE penstock.claim (
  load     text NOT NULL,
  snapshot text NOT NULL,
  number   bigint NOT NULL,
  PRIMARY KEY (load, snapshot, number)
);

CREATE TABLE penstock.schedule (
  name     text PRIMARY KEY,
  fired_at timestamptz NOT NULL
);
