"""From tokens to ids, padded batches and sparse matrices."""
