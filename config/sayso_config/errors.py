"""What goes wrong with settings."""


class ConfigError(Exception):
    """Names the file, the key and the fix. It never repeats a value that may be a secret."""
