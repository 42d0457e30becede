"""Plain code that several tasks share, and that `check` calls with no Prefect. It defines no task."""
