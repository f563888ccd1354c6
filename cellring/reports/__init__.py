"""A drill's result, and the forms that it is shown in: a table, JSON, CSV, JUnit XML and a page."""
