"""Tables in, charts and HTML out."""
