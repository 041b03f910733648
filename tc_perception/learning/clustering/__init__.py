"""Task clustering (Thrun and O'Sullivan, 1995)."""
