"""The `starter` command."""

COMMANDS = ()
