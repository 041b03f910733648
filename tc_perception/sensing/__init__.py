"""Messages to vectors."""
