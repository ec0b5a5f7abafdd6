"""Each row's nearest rows."""
