"""The machine and the process: hardware, threads, files that are whole or absent, and the console."""
