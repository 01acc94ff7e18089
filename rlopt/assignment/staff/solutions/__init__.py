"""These modules are handed out in agents/. rlopt itself has no use for their functions."""
