"""The package's version, and that of its JSON documents."""

VERSION = "0.3.0"
SCHEMA_VERSION = 1
