"""The shapes of all that passes between folders: tables, settings, records and errors."""
