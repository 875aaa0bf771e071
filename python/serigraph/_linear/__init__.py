"""Ridge regression on any weighted targets: held-out groups, tuning and the solvers."""
