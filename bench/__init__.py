"""The benchmark: the same flows on this product and on its peers, in one run."""
