"""The panes. Each draws plain records, and only the rows that are in view."""
