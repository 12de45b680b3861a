-- The search index is made from the requests, a little after they are written. Triggers put each
-- request that changes in `search_queue`, so that no writer can forget to.
-- `search_entries` has a row for each indexed request. Its `drift` is the number of seconds
-- between the time in the request's id and `asked_at`.
-- The two engines share none of that SQL: see the file of the same name in each one's folder.

-- For the history's chart, which must not read through what is pending or what a policy allowed.
CREATE INDEX requests_answered ON requests (ended_at)
    WHERE ended_at IS NOT NULL AND carded_at IS NOT NULL;
