"""Policies in every form that users give them, read as one table and matched by label."""
