-- A lending library that moves to a new server.
CREATE TABLE branch (
    branch_id serial PRIMARY KEY,
    name      text NOT NULL UNIQUE
);

CREATE TABLE member (
    member_id  integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    branch_id  integer NOT NULL REFERENCES branch,
    name       text NOT NULL,
    updated_at timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE loan (
    loan_id   bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    member_id integer NOT NULL REFERENCES member ON DELETE CASCADE,
    title     text NOT NULL,
    returned  boolean NOT NULL DEFAULT false
);
CREATE INDEX ON loan (member_id);

CREATE VIEW open_loan AS SELECT name, title FROM loan JOIN member USING (member_id) WHERE NOT returned;
