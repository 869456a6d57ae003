"""A file for each command. All are loaded for `--help`, so none imports the library at its top."""
