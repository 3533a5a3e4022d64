"""From bytes to validated records to hashed batches."""
