"""Rules, diagnosis and the life of an alert; messages and their way to Slack."""
