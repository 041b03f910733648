"""The `forget` command."""

COMMANDS = ()
