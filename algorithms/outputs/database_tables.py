"""Tables on a database server. An output is written to a staging table, which is renamed once it is complete."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from typing import Any
from uuid import uuid4

from qgis.core import (
    QgsAbstractDatabaseProviderConnection,
    QgsDataSourceUri,
    QgsProviderConnectionException,
    QgsProviderRegistry,
    QgsVectorLayer,
)

from ...core.errors import InputError
from ..framework.credentials import redact_credentials

PROVIDERS = {"postgres": "postgres", "postgis": "postgres", "mssql": "mssql", "oracle": "oracle", "hana": "hana"}


@dataclass(frozen=True)
class DatabaseTable:
    """A table on a server. Its methods raise `OSError` if the server reports an error."""

    provider: str
    connection_uri: str  # may contain a password
    schema: str
    name: str
    is_spatial: bool = True

    @classmethod
    def from_uri(cls, provider: str, connection_uri: str) -> DatabaseTable:
        """Return the table that the data source `connection_uri` of the QGIS `provider` names."""
        uri = QgsDataSourceUri(connection_uri)
        default_schema = "public" if provider == "postgres" else ""
        return cls(provider, connection_uri, schema=uri.schema() or default_schema, name=uri.table())

    @property
    def source(self) -> str:
        """The data source of a layer of this table."""
        uri = QgsDataSourceUri(self.connection_uri)
        # No key column is named, since a field may not be unique. QGIS then adds one.
        uri.setDataSource(self.schema, self.name, "geom" if self.is_spatial else "", "", "")
        return str(uri.uri(False))

    @property
    def uri(self) -> str:
        """The table as a Processing parameter value."""
        return f"{self.provider}://{self.source}"

    def __str__(self) -> str:
        return f'the table "{self.schema}"."{self.name}"'

    def check_connection(self, label: str) -> None:
        """Raise `InputError`, naming the parameter `label`, unless the table can be staged and renamed."""
        if not self.name:
            raise InputError(f'{label} names no table. Add one, as in: table="public"."results" (geom)')
        try:
            with self._connect() as connection:
                schemas = connection.schemas()
                capabilities = connection.capabilities()
        except OSError as error:
            raise InputError(
                f"The database for {label} could not be opened: {redact_credentials(str(error))}. "
                "Check its address, user and password."
            ) from None
        if not capabilities & QgsAbstractDatabaseProviderConnection.Capability.RenameVectorTable:
            raise InputError(f"{label} cannot be written safely to that database. Save a GeoPackage, and import it.")
        if self.schema and self.schema not in schemas:
            raise InputError(f'The schema "{self.schema}" for {label} does not exist. Create it, or choose another.')

    def may_be_read_by(self, source: str) -> bool:
        """Return whether `source` could be this table or a query of it. Hosts have aliases, so they are ignored."""
        database = QgsDataSourceUri(self.connection_uri).database()
        other = QgsDataSourceUri(source.removeprefix("PG:"))
        if not (other.database() or other.service()):
            return False
        if database and other.database() and database != other.database():
            return False
        if other.table() and not other.table().startswith("("):
            return other.table() == self.name and other.schema() in ("", self.schema)
        return re.search(rf"\b{re.escape(self.name)}\b", other.table() or source, re.IGNORECASE) is not None

    def with_unique_name(self) -> DatabaseTable:
        """Return a table with a random name in the same schema."""
        return replace(self, name=f"geovariate_{uuid4().hex[:12]}")

    def open_layer(self) -> QgsVectorLayer:
        """Return the table as a layer, without its default style."""
        options = QgsVectorLayer.LayerOptions(loadDefaultStyle=False)
        options.skipCrsValidation = True
        return QgsVectorLayer(self.source, self.name, self.provider, options)

    def count_rows(self) -> int:
        """Return the exact row count. A layer's feature count may be the server's estimate."""
        identifier = ".".join('"' + name.replace('"', '""') + '"' for name in (self.schema, self.name) if name)
        with self._connect() as connection:
            return int(connection.executeSql(f"SELECT count(*) FROM {identifier}")[0][0])  # nosec B608

    def exists(self) -> bool:
        with self._connect() as connection:
            return bool(connection.tableExists(self.schema, self.name))

    def rename(self, new_name: str) -> None:
        with self._connect() as connection:
            connection.renameVectorTable(self.schema, self.name, new_name)

    def drop(self) -> None:
        with self._connect() as connection:
            connection.dropVectorTable(self.schema, self.name)

    def discard(self) -> None:
        """Drop the table if it exists, ignoring errors."""
        with suppress(OSError):
            if self.exists():
                self.drop()

    @contextmanager
    def _connect(self) -> Iterator[Any]:
        metadata = QgsProviderRegistry.instance().providerMetadata(self.provider)
        if metadata is None:
            raise OSError(f"QGIS has no {self.provider} provider")
        try:
            yield metadata.createConnection(self.connection_uri, {})
        except QgsProviderConnectionException as error:
            raise OSError(" ".join(str(error).split())) from None


def replace_tables(staged_tables: Mapping[DatabaseTable, DatabaseTable]) -> None:
    """Rename each value of `staged_tables` to its key. An existing table is dropped last, and restored on failure."""
    for target, staged in staged_tables.items():
        with ExitStack() as rollback:
            backup = target.with_unique_name() if target.exists() else None
            if backup:
                target.rename(backup.name)
                rollback.callback(backup.rename, target.name)
            staged.rename(target.name)
            rollback.callback(target.rename, staged.name)
            if backup:
                backup.drop()
            rollback.pop_all()
