"""One reader for each format. Each gives a `Source`, from which `Builder` makes the log."""
