"""Results as text: for a terminal, a spreadsheet, a notebook, or scripts that read md-eval."""
