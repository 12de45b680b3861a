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
UPDATE requests SET human_decides =
    CASE WHEN action = 'cmd' AND body LIKE '%"run!_as":%' ESCAPE '!' THEN 1 ELSE 0 END;
