"""What a flow needs of Prefect: a server, stages, logs, alerts and workers."""
