"""The class behind every command, and a module for each command that plays markets."""
