"""The `stylerec` command: executes the notebooks and builds the site."""
