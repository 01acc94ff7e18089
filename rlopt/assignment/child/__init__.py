"""This package runs a student's code, in a child process of the checker.

    server.py     answers the parent's requests
    importer.py   loads the student's files
    probing.py    calls a task on one probe, with help from stand_ins.py
    repair.py     searches for a small change that makes a task right, among those in edits.py

In that process the name `rlopt` means the student's files. So the package is copied there under
another name, and its modules import only each other, by relative imports.
"""
