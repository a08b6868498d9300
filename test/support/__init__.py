"""What the tests are written with: the harness, the targets, the stand-in and the GPU pack."""
