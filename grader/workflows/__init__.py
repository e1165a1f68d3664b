"""What the commands, the service and the Python API do. The other layers are joined only here."""
