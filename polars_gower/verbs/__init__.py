"""The public functions: a folder for each family, with the helpers that only it uses."""
