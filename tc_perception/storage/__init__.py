"""The snapshot database, task definitions and model files."""
