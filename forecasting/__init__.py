"""Repair, features, models, search and scores. Tables in, tables out."""
