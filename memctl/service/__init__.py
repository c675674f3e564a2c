"""Running unattended: the schedule, Telegram, and pull requests."""
