"""What a drill leaves behind: JSON, CSV, JUnit XML and a page."""
