"""The public functions and what they return. Import them from `simulator`."""
