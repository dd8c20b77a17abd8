"""Links the parameters of Regan's model to Elo ratings, from games between rated players.

`calibration` holds the result, and calibration.json is the one that comes with Daydream. To make another,
`sample` chooses games, `fitting` fits them, and `validation` tests the fit on games that were held out.
"""
