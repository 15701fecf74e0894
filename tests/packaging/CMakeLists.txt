# Tests of the packaging.
