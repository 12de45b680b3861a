-- What a list needs in order to leave out the requests that its reader may not see.

ALTER TABLE requests ADD COLUMN action TEXT; -- its name, in lower case
ALTER TABLE requests ADD COLUMN human_decides INTEGER;

-- The two engines share no JSON function. Every body starts with the same fields:
-- {"id":"<36>","requester":"<name>","action":{"name":"<up to 200>",
UPDATE requests SET action = LOWER(SUBSTR(body, 79 + LENGTH(requester), 201));
UPDATE requests SET action = SUBSTR(
    action,
    1,
    LENGTH(action) - LENGTH(LTRIM(action, 'abcdefghijklmnopqrstuvwxyz0123456789._:-'))
);

-- Where that takes more than a look at the text, the service fills it in when it starts.
UPDATE requests SET human_decides = 0
    WHERE NOT (action = 'cmd' AND body LIKE '%"run!_as":%' ESCAPE '!');
CREATE INDEX requests_unfilled ON requests (id) WHERE human_decides IS NULL;
