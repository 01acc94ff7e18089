"""`rlopt.tune` searches for the settings that suit a task. Start reading at search.py."""
