-- Questions and notices are requests too. Lists and limits tell them from approvals by this.

ALTER TABLE requests ADD COLUMN purpose TEXT; -- NULL for an approval
CREATE INDEX requests_by_purpose ON requests (purpose, id) WHERE purpose IS NOT NULL;
