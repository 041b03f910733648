"""What the charts and the HTML pages share."""
