"""The trusted core: who is asking, whether they may, what was decided, and the record of it."""
