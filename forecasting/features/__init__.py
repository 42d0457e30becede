"""The two tables that a model learns from: features and target."""
