# Tests of the manual.
