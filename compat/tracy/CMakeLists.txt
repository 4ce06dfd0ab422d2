# Tracy's headers, on Tickline's inline path.
