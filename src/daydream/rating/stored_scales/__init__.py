"""The scales of a format 2 calibration, which judge moves by features such as their piece.

No new calibration has them. They stay so that stored calibrations rate as they always did. `move_kinds` and
`features` describe each legal move by numbers, and `scale` turns those of the played moves into a rating.
"""
