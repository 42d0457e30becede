"""Which column plays which role. Publishers' headers are listed here."""
