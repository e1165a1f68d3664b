"""One module for each family of questions. `table` says which judges which `kind`."""
