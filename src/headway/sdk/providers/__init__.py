"""Supervised copies of the providers' own clients. None of their packages is imported, nor their HTTP libraries."""
