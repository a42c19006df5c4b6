"""What agents report, and what people ask of them."""
