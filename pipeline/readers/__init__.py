"""Raw inputs into record batches. A reader cuts its input at record edges, in order, and leaves
the parsing of each piece to whichever worker takes it."""
