# Tests of the report.
