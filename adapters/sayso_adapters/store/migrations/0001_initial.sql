-- A record is its `body`, as JSON. The other columns are copies, kept to find it by.
-- Times are Unix seconds.

CREATE TABLE requests (
    id TEXT PRIMARY KEY,
    requester TEXT NOT NULL,
    status TEXT NOT NULL,
    risk TEXT NOT NULL,
    pending_digest TEXT,
    open_until DOUBLE PRECISION,
    carded_at DOUBLE PRECISION,
    denied_at DOUBLE PRECISION,
    ended_at DOUBLE PRECISION,
    cause TEXT,
    delivery TEXT,
    size INTEGER NOT NULL,
    body TEXT NOT NULL
);
CREATE INDEX requests_by_status ON requests (status, id);
CREATE INDEX requests_by_requester ON requests (requester, id);
CREATE INDEX requests_pending ON requests (requester, pending_digest)
    WHERE pending_digest IS NOT NULL;
CREATE INDEX requests_waiting ON requests (requester, id) WHERE pending_digest IS NOT NULL;
CREATE INDEX requests_open ON requests (status, open_until) WHERE open_until IS NOT NULL;
CREATE INDEX requests_carded ON requests (requester, carded_at) WHERE carded_at IS NOT NULL;
CREATE INDEX requests_denied ON requests (requester, denied_at) WHERE denied_at IS NOT NULL;
CREATE INDEX requests_unknown ON requests (id) WHERE delivery = 'unknown';

CREATE TABLE outbox (
    request_id TEXT NOT NULL,
    place TEXT NOT NULL,
    due_at DOUBLE PRECISION,
    urgency INTEGER NOT NULL,
    failures INTEGER NOT NULL,
    claimed_by INTEGER,
    claimed_until DOUBLE PRECISION,
    body TEXT NOT NULL,
    PRIMARY KEY (request_id, place)
);
CREATE INDEX outbox_due ON outbox (due_at) WHERE due_at IS NOT NULL;

CREATE TABLE walls (
    requester TEXT NOT NULL,
    key TEXT NOT NULL,
    until DOUBLE PRECISION,
    body TEXT NOT NULL,
    PRIMARY KEY (requester, key)
);
CREATE INDEX walls_standing ON walls (until);

CREATE TABLE grants (
    requester TEXT NOT NULL,
    digest TEXT NOT NULL,
    until DOUBLE PRECISION NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (requester, digest)
);
CREATE INDEX grants_standing ON grants (until);

CREATE TABLE receipts (
    caller TEXT NOT NULL,
    operation TEXT NOT NULL,
    key TEXT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (caller, operation, key)
);

CREATE TABLE messages (
    box TEXT NOT NULL,
    id TEXT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (box, id)
);

CREATE TABLE aliases (id TEXT PRIMARY KEY, body TEXT NOT NULL);
CREATE TABLE consents (target TEXT PRIMARY KEY, body TEXT NOT NULL);
CREATE TABLE freezes (scope TEXT PRIMARY KEY, body TEXT NOT NULL);
CREATE TABLE api_keys (hash TEXT PRIMARY KEY, body TEXT NOT NULL);
CREATE TABLE sign_ins (hash TEXT PRIMARY KEY, body TEXT NOT NULL);
CREATE TABLE secrets (name TEXT PRIMARY KEY, body TEXT NOT NULL);
CREATE TABLE marks (name TEXT PRIMARY KEY, body TEXT NOT NULL);

CREATE TABLE audit (seq INTEGER PRIMARY KEY, text TEXT NOT NULL, hash TEXT NOT NULL);
