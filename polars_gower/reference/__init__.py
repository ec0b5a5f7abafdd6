"""A table as fitted, grouped, encoded and ready to search, which every verb works on."""
