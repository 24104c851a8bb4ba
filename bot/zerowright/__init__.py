"""A GitHub App that turns an issue into a pull request with proof."""
