-- The lasting record of each session, what it touched, and its status messages.

CREATE TABLE agent_sessions (
    id TEXT PRIMARY KEY,
    agent TEXT NOT NULL,
    name TEXT NOT NULL,
    claimed_at DOUBLE PRECISION, -- when it began, unless a sandbox proved it
    until DOUBLE PRECISION NOT NULL, -- when it was last seen
    body TEXT NOT NULL
);
CREATE INDEX agent_sessions_seen ON agent_sessions (until, id);
CREATE INDEX agent_sessions_claimed ON agent_sessions (agent, claimed_at);

CREATE TABLE session_traces (
    session_id TEXT NOT NULL,
    kind TEXT NOT NULL,
    name TEXT NOT NULL,
    request_id TEXT,
    until DOUBLE PRECISION NOT NULL, -- when it was last touched
    body TEXT NOT NULL,
    PRIMARY KEY (session_id, kind, name)
);
CREATE INDEX session_traces_touched ON session_traces (until);

CREATE TABLE session_statuses (
    session_id TEXT NOT NULL,
    destination TEXT NOT NULL,
    due_at DOUBLE PRECISION,
    body TEXT NOT NULL,
    PRIMARY KEY (session_id, destination)
);
CREATE INDEX session_statuses_due ON session_statuses (due_at) WHERE due_at IS NOT NULL;

-- It holds all that a session's counts need, for any reader, so counting reads no request.
CREATE INDEX requests_in_session
    ON requests (session, requester, id, status, carded_at, purpose, action, risk, human_decides)
    WHERE session IS NOT NULL;
