-- The transactions of a load that commits package by package. A package may take several rows.
CREATE TABLE penstock.unit_of_work (
  request bigint NOT NULL REFERENCES penstock.request ON DELETE CASCADE, -- that staged them
  part    integer NOT NULL,
  load    text NOT NULL,
  package integer NOT NULL,
  state   text NOT NULL DEFAULT 'ready', -- then processed, or failed until it is tried again
  joined  boolean NOT NULL DEFAULT false, -- its package was made of several
  keys    text[] NOT NULL,
  PRIMARY KEY (request, part)
);
CREATE INDEX ON penstock.unit_of_work (load, package) WHERE state <> 'processed';

-- What one request of an outbound job found: a range of numbered entries.
CREATE TABLE penstock.shipment (
  request      bigint PRIMARY KEY REFERENCES penstock.request ON DELETE CASCADE,
  job          text NOT NULL,
  token        uuid NOT NULL DEFAULT gen_random_uuid(), -- part of each idempotency key
  first_entry  bigint NOT NULL,
  entries      bigint NOT NULL,
  package_size bigint NOT NULL,
  format       text NOT NULL,
  delivered    bigint NOT NULL DEFAULT 0, -- entries
  staged_at    timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON penstock.shipment (job, request);
