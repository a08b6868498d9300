"""Every operator in every type that its schema allows."""
