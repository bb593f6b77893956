# The published run. Every notebook's defaults are that run, so there is nothing to override.
