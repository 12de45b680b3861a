CREATE TABLE search_queue (request_id TEXT PRIMARY KEY) WITHOUT ROWID;
INSERT INTO search_queue SELECT id FROM requests ORDER BY id;

CREATE TRIGGER queue_new_request AFTER INSERT ON requests BEGIN
    INSERT INTO search_queue VALUES (new.id) ON CONFLICT DO NOTHING;
END;
CREATE TRIGGER queue_changed_request AFTER UPDATE ON requests BEGIN
    INSERT INTO search_queue VALUES (new.id) ON CONFLICT DO NOTHING;
END;

CREATE TABLE search_entries (
    number INTEGER PRIMARY KEY, -- its rowid in search_terms
    request_id TEXT NOT NULL UNIQUE,
    asked_at DOUBLE PRECISION NOT NULL,
    drift INTEGER NOT NULL,
    terms BLOB NOT NULL -- FTS5 needs them to take a row out again
);
CREATE INDEX search_drift ON search_entries (drift) WHERE drift > 0;

CREATE VIRTUAL TABLE search_terms USING fts5(terms, content = '', detail = none, tokenize = ascii);

CREATE TABLE search_upkeep (
    erased INTEGER NOT NULL, -- whether text has been erased since the last full merge began
    merging INTEGER NOT NULL,
    merges INTEGER NOT NULL
);
INSERT INTO search_upkeep VALUES (0, 0, 0);
