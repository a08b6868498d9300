"""`--precision`: its speed and its error on real inputs, beside the peers and their quantizers."""
