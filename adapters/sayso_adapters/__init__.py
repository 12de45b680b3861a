"""The outside world: a folder for each provider, and the store, the network and Linux."""
