"""Pages, plots, the play server and the UCI front end."""
