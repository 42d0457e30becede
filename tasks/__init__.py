"""The stages of the flows, one Prefect task a file."""
