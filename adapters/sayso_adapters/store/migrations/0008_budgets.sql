-- What agents have spent of their budgets, and the addresses that each target has mailed.

CREATE TABLE spending (
    budget TEXT NOT NULL,
    agent TEXT NOT NULL,
    stamp TEXT NOT NULL,
    until DOUBLE PRECISION NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (budget, agent, stamp)
);
CREATE INDEX spending_ended ON spending (until);

CREATE TABLE recipients (hash TEXT PRIMARY KEY, body TEXT NOT NULL);
