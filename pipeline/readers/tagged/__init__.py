"""Sentences that come with their tokens, and mostly with a tag for each."""
