"""The Processing tools, a package per family."""
