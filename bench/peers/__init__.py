"""A file per peer. A loader takes (data, threads, batch) and gives an endless stream of batches."""
