"""Which CPU features a binary requires, and which it merely holds code for."""
