"""Shards in, batches out. `order`, `columns` and `context_sampler` work without torch."""
