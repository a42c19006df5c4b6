"""Supervises any model client by its base URL. Only `server` and `relay` need aiohttp."""
