"""Joint angles: how well those of an estimate agree with a reference."""
