-- The search index starts again, since an entry's terms now include the starts of its id.

INSERT INTO search_queue SELECT request_id FROM search_entries ON CONFLICT DO NOTHING;
TRUNCATE search_entries;
