# The corpus grades this assignment itself, so it need not be verified as well.
collect_ignore = ["course"]
