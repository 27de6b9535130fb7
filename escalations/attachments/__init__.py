"""The files, links and trace that come with a report."""
