"""Development commands. They are not shipped with the plugin."""
