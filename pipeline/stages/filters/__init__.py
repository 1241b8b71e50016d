"""Stages that drop records for what their text is like."""
