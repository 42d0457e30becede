"""What running a flow takes: its settings, stages, log and alerts, and a Prefect server and workers."""
