"""The base class of the tools, parameter factories, and typed access to one run's arguments and feedback."""
