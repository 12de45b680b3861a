-- The session that a request was made in, running sandboxes, and their calls at the door.

ALTER TABLE requests ADD COLUMN session TEXT;
CREATE INDEX requests_by_session ON requests (session, id) WHERE session IS NOT NULL;

CREATE TABLE sessions (id TEXT PRIMARY KEY, until DOUBLE PRECISION NOT NULL, body TEXT NOT NULL);

CREATE TABLE door_calls (
    session TEXT NOT NULL,
    digest TEXT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (session, digest)
);
