"""From a user's labels to a config, and a report on what that config will train on."""
