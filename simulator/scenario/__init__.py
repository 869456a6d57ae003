"""The scenario schema, and how files and overrides become one."""
