"""The command line: argument parsing and printing, over `Memory`."""
