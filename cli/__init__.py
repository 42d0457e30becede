"""The `bikecast` command: arguments, terminal output and exit codes."""
