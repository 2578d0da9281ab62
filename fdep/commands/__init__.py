"""One module for each subcommand: options and output, with the work done elsewhere."""
