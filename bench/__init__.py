"""The benchmark: headrace beside its peers. Run it with ./dev bench."""
