"""What a reader sees and runs: pages, plots, explorers, exercises, the runner and the site."""
