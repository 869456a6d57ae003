"""For each command: its findings in sentences, its tables, and which figures go with them."""
