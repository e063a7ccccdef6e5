"""The provider, and the reference pages that are generated from it."""
