# The rowtide binary.
