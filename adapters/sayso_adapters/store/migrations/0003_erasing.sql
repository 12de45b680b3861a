-- What finds the secrets, the text and the records that are due to go.

ALTER TABLE requests ADD COLUMN secrets_due DOUBLE PRECISION;
CREATE INDEX requests_with_secrets ON requests (secrets_due) WHERE secrets_due IS NOT NULL;

ALTER TABLE requests ADD COLUMN erased INTEGER; -- by retention
UPDATE requests SET erased = 1 WHERE body LIKE '%"erased":true}';
CREATE INDEX requests_with_text ON requests (ended_at)
    WHERE ended_at IS NOT NULL AND erased IS NULL;

ALTER TABLE aliases ADD COLUMN secrets_of TEXT; -- a request's id
CREATE INDEX aliases_with_secrets ON aliases (secrets_of) WHERE secrets_of IS NOT NULL;

-- With these defaults an old row is found at once, and the rule that finds it gives it a time.
ALTER TABLE aliases ADD COLUMN text_since DOUBLE PRECISION DEFAULT 0;
CREATE INDEX aliases_with_text ON aliases (text_since) WHERE text_since IS NOT NULL;

ALTER TABLE receipts ADD COLUMN until DOUBLE PRECISION DEFAULT 0;
CREATE INDEX receipts_ending ON receipts (until);
