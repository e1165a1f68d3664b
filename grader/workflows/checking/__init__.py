"""A student's pre-check, of a saved notebook or a running one."""
