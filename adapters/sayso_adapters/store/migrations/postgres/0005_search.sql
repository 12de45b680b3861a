CREATE TABLE search_queue (request_id TEXT PRIMARY KEY);
INSERT INTO search_queue SELECT id FROM requests ORDER BY id;

CREATE FUNCTION queue_request() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    INSERT INTO search_queue VALUES (new.id) ON CONFLICT DO NOTHING;
    RETURN NULL;
END $$;
CREATE TRIGGER queue_request AFTER INSERT OR UPDATE ON requests
    FOR EACH ROW EXECUTE FUNCTION queue_request();

CREATE TABLE search_entries (
    request_id TEXT PRIMARY KEY,
    asked_at DOUBLE PRECISION NOT NULL,
    drift INTEGER NOT NULL,
    terms tsvector NOT NULL
);
CREATE INDEX search_drift ON search_entries (drift) WHERE drift > 0;
CREATE INDEX search_terms ON search_entries USING gin (terms);
