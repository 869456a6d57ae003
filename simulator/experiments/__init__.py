"""What every market study is made of: designs, worlds, one way to play them, and statistics."""
