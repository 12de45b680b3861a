-- Smaller forms of what every allowed call leaves behind.

-- Older entries move here from `audit`, compressed.
CREATE TABLE audit_blocks (last_seq INTEGER PRIMARY KEY, entries BLOB NOT NULL);

-- It takes the place of `receipts`, which the service empties into it when it starts.
CREATE TABLE idempotency (
    key INTEGER PRIMARY KEY,
    until DOUBLE PRECISION NOT NULL,
    body BLOB NOT NULL -- MessagePack
);
CREATE INDEX idempotency_ending ON idempotency (until);
DROP INDEX receipts_ending;

DROP INDEX requests_by_session; -- `requests_in_session` serves the same reads
