"""The plots of a comparison, and their layout as files and for the page."""
