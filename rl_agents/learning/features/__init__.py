"""From observations to feature vectors, and values that are linear in them."""
