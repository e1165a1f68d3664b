"""The bulk downloads of learning management systems. Each module reads the names that one of them gives."""
