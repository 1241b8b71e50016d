"""What can follow a `|`. Each stage maps a record batch to a batch and reasons for its drops."""
