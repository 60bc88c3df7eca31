ALTER TABLE penstock.load
  ADD extract_from text,                      -- NULL until the load has chosen
  ADD archives text[] NOT NULL DEFAULT '{}';  -- the sources whose archived rows it reads

-- A table's archive. This catalog commits with the rows; the folder's follows it.
CREATE TABLE penstock.archive (
  id          uuid PRIMARY KEY DEFAULT gen_random_uuid(),
  source      text NOT NULL UNIQUE,
  folder      text NOT NULL,               -- its name when it was last seen
  relation    text,                        -- the cluster and table to which each attnum belongs
  storage     oid[],                       -- the table's files; they differ once it has been rewritten
  columns     jsonb NOT NULL DEFAULT '[]', -- [{id, name, type, attnum, fill, unknown}]
  last_column integer NOT NULL DEFAULT 0,  -- an id is never used again
  attached_at timestamptz                  -- when it last gained rows that the table never had
);

CREATE TABLE penstock.archive_file (
  archive    uuid NOT NULL REFERENCES penstock.archive,
  name       text NOT NULL,
  listed     boolean NOT NULL DEFAULT false, -- if not, it is being written or waits to be deleted
  rows       bigint,
  bytes      bigint,
  sha256     text,
  columns    jsonb,                          -- [{id, name, type, stored, nulls, least, greatest}]
  written_at timestamptz NOT NULL DEFAULT clock_timestamp(),
  PRIMARY KEY (archive, name)
);

-- The transactions that only moved rows between a table and its archive.
CREATE TABLE penstock.archive_move (
  cluster bigint NOT NULL,
  xid     xid8 NOT NULL,
  archive uuid NOT NULL REFERENCES penstock.archive,
  PRIMARY KEY (cluster, xid)
);

-- A request locks this before its snapshot, so that no file that it may read is deleted.
CREATE TABLE penstock.archive_reader ();

DROP FUNCTION IF EXISTS penstock.source_backlog(text, pg_snapshot);
