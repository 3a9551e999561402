"""The model protocol, its back ends, and the cache, budget and retries around them."""
