"""Headway notices when an unattended AI agent is stuck, pauses it, and shows why."""

__version__ = "0.1.0"
