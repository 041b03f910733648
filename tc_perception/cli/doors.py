"""The `doors` command."""

COMMANDS = ()
