"""Rows as tables, CSV, JSON and workbooks."""
