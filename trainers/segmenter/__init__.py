"""Trains the segmenter that `pipeline.Segment` runs."""
