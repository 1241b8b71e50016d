"""Runs chunks through stages in parallel and hands on the results in input order."""
