"""All that the service answers over HTTP: the API, the approval protocol and the inbox."""
