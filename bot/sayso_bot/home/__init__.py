"""The folder that holds one gate: opening its store, backups, restores and secrets."""
