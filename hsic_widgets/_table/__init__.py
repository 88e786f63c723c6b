"""Anything that a user holds, turned into typed, coded columns and notes."""
