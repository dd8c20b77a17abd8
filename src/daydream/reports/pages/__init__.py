"""A module for each HTML page. Each one gathers the page's data, and fills in its template in ../web/."""
