"""A guest is another library's optimizer. Nothing here imports a library before it is named."""
