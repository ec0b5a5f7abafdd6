"""The public functions, a file for each family. Each checks, fits, encodes, computes and builds."""
