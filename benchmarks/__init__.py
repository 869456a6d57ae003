"""A regular package, so that no installed one of the same name hides it (pyarrow 17 has one)."""
