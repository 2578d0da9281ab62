"""Matches live alarms against a model, and brings the warnings to operators."""
