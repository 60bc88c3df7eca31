-- A subscription business, whose payments outgrow their table.
CREATE TABLE account (
    account_id integer PRIMARY KEY,
    country    text NOT NULL
);

CREATE TABLE payment (
    payment_id bigint PRIMARY KEY,
    account_id integer NOT NULL REFERENCES account,
    paid_on    date NOT NULL,
    amount     numeric(8, 2) NOT NULL
);
CREATE INDEX ON payment (account_id);
