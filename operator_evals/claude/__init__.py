"""The Anthropic API, behind the model seam."""
