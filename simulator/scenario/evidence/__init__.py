"""Published or fitted figures, and the lift table made from them."""
