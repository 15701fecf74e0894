# Progress, the summary and traces.
