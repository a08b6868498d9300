"""What only AArch64 needs. The mark `aarch64` runs tests of the other folders there too."""
