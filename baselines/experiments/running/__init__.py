"""Carrying out a sweep's runs, on this machine (`local`) or on Dask (`cluster`)."""
