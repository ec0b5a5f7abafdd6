"""The algorithms whose memory grows with the rows alone."""
