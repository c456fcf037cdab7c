"""The package's version, and that of its JSON documents."""

VERSION = "0.2.0"
SCHEMA_VERSION = 1
