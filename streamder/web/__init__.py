"""What the dashboard and the HTML report show, and the front end that they share."""
