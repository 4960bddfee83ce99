"""Abuses a daemon beside a quiet service, and judges what that service notices."""
