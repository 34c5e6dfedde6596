"""Alembic's entry point; `nitlm.store.migrate` hands it an open transaction."""

from alembic import context

from nitlm.store.tables import metadata

context.configure(target_metadata=metadata, transactional_ddl=True, **context.config.attributes)
context.run_migrations()
