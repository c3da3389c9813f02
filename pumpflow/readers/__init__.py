"""Files as instruments wrote them, read into one recording type, and the labels that go with them."""
