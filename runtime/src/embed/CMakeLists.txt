# Runs a driver inside a program that has initialised MPI itself.
