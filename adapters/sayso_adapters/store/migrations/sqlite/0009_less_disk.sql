-- The search index starts again, without an index of its requests' ids.

INSERT OR IGNORE INTO search_queue SELECT request_id FROM search_entries;
DROP TABLE search_entries;
INSERT INTO search_terms (search_terms) VALUES ('delete-all');

CREATE TABLE search_entries (
    number INTEGER PRIMARY KEY, -- its rowid in search_terms, which follows from its request's id
    request_id TEXT NOT NULL,
    asked_at DOUBLE PRECISION NOT NULL,
    drift INTEGER NOT NULL,
    terms BLOB NOT NULL -- FTS5 needs them to take a row out again
);
CREATE INDEX search_drift ON search_entries (drift) WHERE drift > 0;

UPDATE search_upkeep SET erased = 0, merging = 0, merges = 0;
