"""Connections, transactions, rights, and the private server."""
