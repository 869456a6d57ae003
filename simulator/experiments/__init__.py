"""What each command simulates, and where the work is executed."""
