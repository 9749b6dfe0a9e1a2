"""The processes behind testbed.h2: H2 runs the SQL, and a front makes a real driver reach it."""
