"""The flows, which are also the Python API."""
