"""The flexible fit: the best predictions that we can make, of any shape."""
