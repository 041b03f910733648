"""Arrays to models."""
