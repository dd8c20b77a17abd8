"""Games from Lichess, from files and from self-play, made into one Parquet corpus."""
