"""Alerts to webhooks, phones and CAP systems."""
