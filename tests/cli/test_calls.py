"""--calls and --func on real programs, held against callgrind, and on stripped ones."""
