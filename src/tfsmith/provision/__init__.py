"""Tools, environments and sources: fetched, checked and kept in the cache."""
