"""Looking after the cache: listing, cleaning, and carrying it to another machine."""
