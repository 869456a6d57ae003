"""The browser explorer: controls and layout over the library."""
