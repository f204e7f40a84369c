# The reference's default workspace under docker-compose.yml.
session_storage: postgresql://thoth:thoth@postgres/thoth
warehouse: postgresql://thoth:thoth@postgres/thoth
