-- A job's state is in the database that it writes to.
CREATE TABLE penstock.job (
  name       text PRIMARY KEY,
  kind       text NOT NULL,
  definition text NOT NULL,
  phase      text NOT NULL,  -- a migration goes from copying to following, switched and done
  target     text,           -- the table that a rewrite changed
  opened_at  timestamptz NOT NULL DEFAULT clock_timestamp()
);

CREATE TABLE penstock.job_table (
  job         text NOT NULL REFERENCES penstock.job ON DELETE CASCADE,
  name        text NOT NULL,
  definition  text NOT NULL,
  scope       text NOT NULL,
  shared      boolean NOT NULL, -- it held rows that are not the migration's
  work_tables text[] NOT NULL,
  pointer     jsonb,          -- the source's snapshot, fingerprint and watermark; NULL until copied
  staged      jsonb,          -- the pointer to which the rows in the work tables lead
  rows        bigint NOT NULL DEFAULT 0,
  checked_at  timestamptz,    -- when its checksum last equalled the source's
  PRIMARY KEY (job, name)
);

-- DDL that a migration owes its target.
CREATE TABLE penstock.job_step (
  job        text NOT NULL REFERENCES penstock.job ON DELETE CASCADE,
  number     bigint GENERATED ALWAYS AS IDENTITY,
  stage      integer NOT NULL,
  object     text NOT NULL,
  statements text[] NOT NULL,
  scans      text,            -- the table that it reads whole, to build an index or in the downtime
  lifted     boolean NOT NULL, -- the target had it before, so it returns even if the job is given up
  PRIMARY KEY (job, stage, object)
);
