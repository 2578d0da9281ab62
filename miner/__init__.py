"""Finds functionally dependent groups of alarms, and learns how their cascades unfold."""
