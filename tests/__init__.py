"""A package, so that pytest keeps this folder off `sys.path`, where `sparse/` would hide a library."""
