-- Tables are named by text, qualified and quoted as format('%I.%I') does, so
-- that nothing here depends on an object of the application's.

CREATE TABLE penstock.load (
  name         text PRIMARY KEY,
  definition   text NOT NULL,     -- the hash that the load's scripts must present
  strategy     text NOT NULL,
  target       text NOT NULL,
  target_table regclass,          -- proves that Penstock created the target
  work_tables  text[] NOT NULL,   -- dropped with the load
  deployed_at  timestamptz NOT NULL DEFAULT now(),
  pointer      pg_snapshot,       -- the target equals its SELECT as of this snapshot
  fingerprint  text,              -- the catalog as of the pointer; NULL distrusts capture
  loaded_at    timestamptz,
  staged_by    bigint,            -- the request whose rebuild waits to be activated
  skipped      boolean NOT NULL DEFAULT false, -- mode no_data has passed over changes
  polled       jsonb NOT NULL DEFAULT '[]',    -- sources without triggers: {source, method, column}
  error_table  text,              -- the work table of the rows that are held back
  connection   text,              -- where the SELECT runs, if not here
  remote       jsonb,             -- that database's pointer, fingerprint and watermark
  watermark    timestamptz,       -- no write that the pointer misses began before this
  next_watermark timestamptz      -- the same for any snapshot that can see this value
);

-- What the generator took for granted. A load stops when one no longer holds.
CREATE TABLE penstock.assumption (
  load   text NOT NULL REFERENCES penstock.load ON DELETE CASCADE,
  kind   text NOT NULL,
  object text NOT NULL,
  detail text NOT NULL,
  value  text NOT NULL,
  PRIMARY KEY (load, kind, object, detail)
);

CREATE TABLE penstock.source (
  name             text PRIMARY KEY,
  shadow           name NOT NULL UNIQUE, -- a table in this schema
  trigger_function name NOT NULL UNIQUE, -- a function in this schema
  signature        text,                 -- capture_signature when that was written
  paused_at        timestamptz
);

CREATE TABLE penstock.consumer (
  load         text NOT NULL REFERENCES penstock.load,
  source       text NOT NULL REFERENCES penstock.source,
  columns      name[] NOT NULL,
  acknowledged pg_snapshot NOT NULL, -- trails the pointer, and drives the purge
  cluster      bigint NOT NULL,      -- the system identifier that acknowledged belongs to
  PRIMARY KEY (load, source)
);
CREATE INDEX ON penstock.consumer (source);

CREATE TABLE penstock.request (
  id          bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  load        text NOT NULL,
  kind        text NOT NULL,      -- full or delta
  mode        text NOT NULL,
  reason      text,               -- why a delta became a full load
  pid         integer NOT NULL DEFAULT pg_backend_pid(),
  state       text NOT NULL DEFAULT 'running', -- then done, failed or cancelled
  error       text,
  started_at  timestamptz NOT NULL DEFAULT clock_timestamp(),
  finished_at timestamptz,
  read_at     timestamptz,        -- when the snapshot was taken
  snapshot    pg_snapshot,
  fingerprint text,
  watermark   timestamptz,
  remote      jsonb,
  errors      jsonb,              -- the rows that failed it: [{reason, row}]
  inserted    bigint NOT NULL DEFAULT 0,
  updated     bigint NOT NULL DEFAULT 0,
  deleted     bigint NOT NULL DEFAULT 0
);
CREATE INDEX ON penstock.request (load, id);

-- No foreign key: a worker's snapshot may be older than its request's row.
CREATE TABLE penstock.package (
  request     bigint NOT NULL,
  number      integer NOT NULL,
  worker      integer NOT NULL,
  first_unit  bigint NOT NULL,    -- a page of the driving table, or a staged unit
  end_unit    bigint NOT NULL,    -- exclusive
  rows        bigint NOT NULL,
  started_at  timestamptz NOT NULL,
  finished_at timestamptz NOT NULL,
  PRIMARY KEY (request, number)
);
