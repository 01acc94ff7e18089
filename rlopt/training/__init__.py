"""This folder trains one run, in memory. loop.py is the file to read first."""
