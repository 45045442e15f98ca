"""Rows as CSV, JSON and workbooks, for the command line and the server. Users' text stays text in each."""
