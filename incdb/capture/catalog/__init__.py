"""What PostgreSQL's catalogs say of the source: its tables, its expressions, and a fingerprint of both."""
