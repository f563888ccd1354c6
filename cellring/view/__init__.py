"""The live view: a page that shows a running lab, and the server behind it."""
