# Tracy's C functions, as libraries that stand in for its own.
