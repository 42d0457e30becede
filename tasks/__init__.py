"""The stages of the flows, each in a file of its name. A task reads tables, calls plain code, writes and logs."""
