"""Reads the conversation in requests to a model, for the proxy and the wrapped clients."""
