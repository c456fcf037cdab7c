"""Poses through time: scoring identities, and finding bad frames without labels."""
