"""One list of cases, judged by one oracle, on every back end."""
