"""The package's version, and that of its JSON documents."""

VERSION = "0.1.0"
SCHEMA_VERSION = 1
