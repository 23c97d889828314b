"""Compares trapprof with other profilers. Run it as ./bootstrap bench --help."""
