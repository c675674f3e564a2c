"""Alerts and review on Telegram. Only `client` and `bot` load its library."""
