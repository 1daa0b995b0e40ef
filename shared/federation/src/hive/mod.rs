//! A Hive Metastore, 2.3 or later, over plain Thrift.

mod commit;
mod guard;
mod records;
mod socket;
pub mod thrift;

use std::collections::BTreeSet;

use async_trait::async_trait;
use serac_model::ErrorKind::{AlreadyExists, BadRequest, NamespaceNotEmpty, NoSuchNamespace};
use serac_model::{ErrorKind, Kind, NamespacePath, ObjectName, Properties, Result};

use self::records::table;
use self::socket::Sockets;
pub(crate) use self::socket::hosts;
use self::thrift::{Fields, Value};
use crate::line::Effect::{Changes, Reads};
use crate::parameters::{self, missing};
use crate::{Entry, Line, RemoteCatalog, Writer};

const TABLES_PER_CALL: usize = 300;
const INSERT_ONLY_TABLES: i32 = 2;

pub(crate) struct Hive {
    sockets: Sockets,
    warehouse: Option<String>,
    /// For tables that do not say themselves whether commits lock them.
    locks: bool,
}

impl Hive {
    pub fn new(
        line: Line,
        uris: &str,
        warehouse: Option<String>,
        properties: &Properties,
    ) -> Result<Self> {
        let setting = properties.get("iceberg.engine.hive.lock-enabled");
        let locks = setting.is_none_or(|it| !it.eq_ignore_ascii_case("false"));
        Ok(Self { sockets: Sockets::new(line, uris)?, warehouse, locks })
    }

    async fn database(&self, path: &NamespacePath) -> Result<Fields> {
        let name = one(&*database(path, NoSuchNamespace)?);
        let reply =
            self.sockets.call(Reads, "get_database", name, &[Some(NoSuchNamespace)]).await?;
        reply.fields(0).cloned().ok_or_else(|| Reads.in_doubt("sent no database"))
    }

    /// Only an Iceberg table or view, whichever `kind` is.
    async fn table(&self, kind: Kind, name: &ObjectName) -> Result<Fields> {
        let (database, table) = names(name, missing(kind))?;
        let request = table_request(&database, &*table);
        let throws = [None, Some(missing(kind))];
        let reply = self.sockets.call(Reads, "get_table_req", request, &throws).await?;
        let table = reply.fields(0).and_then(|result| result.fields(1));
        let table = table.ok_or_else(|| Reads.in_doubt("sent no table"))?;
        parameters::entry(kind, &table.strings(table::PARAMETERS)).map(|_| table.clone())
    }

    async fn names(&self, method: &str, arguments: Fields) -> Result<Vec<String>> {
        let reply = self.sockets.call(Reads, method, arguments, &[]).await?;
        Ok(reply.items(0).iter().filter_map(Value::text).map(str::to_owned).collect())
    }
}

#[async_trait]
impl RemoteCatalog for Hive {
    async fn list(&self, kind: Kind, parent: &NamespacePath) -> Result<Vec<String>> {
        match (kind, parent.is_root()) {
            (Kind::Namespace, true) => {
                return self.names("get_all_databases", Fields::default()).await;
            }
            (_, true) => return Ok(Vec::new()),
            (Kind::Namespace, false) => return self.database(parent).await.map(|_| Vec::new()),
            (_, false) => {}
        }
        let database = database(parent, NoSuchNamespace)?;
        let all = self.names("get_all_tables", one(&*database)).await?;
        if all.is_empty() {
            self.database(parent).await?;
        }
        let mut found = Vec::new();
        for some in all.chunks(TABLES_PER_CALL) {
            let request = table_request(&database, some);
            let reply =
                self.sockets.call(Reads, "get_table_objects_by_name_req", request, &[]).await?;
            let tables = reply.fields(0).into_iter().flat_map(|it| it.items(1));
            let wanted = tables
                .filter_map(Value::fields)
                .filter(|it| parameters::entry(kind, &it.strings(table::PARAMETERS)).is_ok());
            found.extend(wanted.filter_map(|it| it.text(table::NAME)).map(str::to_owned));
        }
        Ok(found)
    }

    async fn namespace(&self, path: &NamespacePath) -> Result<Properties> {
        Ok(records::database_properties(&self.database(path).await?))
    }

    async fn create_namespace(&self, path: &NamespacePath, properties: &Properties) -> Result<()> {
        let name = database(path, BadRequest)?;
        let properties = parameters::with_location(properties, self.warehouse.as_deref(), &name);
        let new = one(records::with_properties(one(&*name), properties));
        let throws = [Some(AlreadyExists), Some(BadRequest)];
        self.sockets.call(Changes, "create_database", new, &throws).await.map(drop)
    }

    async fn update_namespace(
        &self,
        path: &NamespacePath,
        updates: &Properties,
        removals: &BTreeSet<String>,
    ) -> Result<()> {
        let seen = self.database(path).await?;
        let properties =
            parameters::updated(records::database_properties(&seen), updates, removals);
        let next = records::with_properties(seen, properties);
        let arguments = one(&*database(path, NoSuchNamespace)?).with(2, next);
        let throws = [None, Some(NoSuchNamespace)];
        self.sockets.call(Changes, "alter_database", arguments, &throws).await.map(drop)
    }

    async fn drop_namespace(&self, path: &NamespacePath) -> Result<()> {
        let (delete_data, cascade) = (2, 3);
        let name = database(path, NoSuchNamespace)?;
        let arguments = one(&*name).with(delete_data, false).with(cascade, false);
        let throws = [Some(NoSuchNamespace), Some(NamespaceNotEmpty)];
        self.sockets.call(Changes, "drop_database", arguments, &throws).await.map(drop)
    }

    async fn load(&self, kind: Kind, name: &ObjectName, _: bool) -> Result<Entry> {
        parameters::entry(kind, &self.table(kind, name).await?.strings(table::PARAMETERS))
    }

    async fn drop_object(&self, kind: Kind, name: &ObjectName, purge: bool) -> Result<()> {
        parameters::refuse_purge(purge)?;
        self.table(kind, name).await?;
        let ((database, table), delete_data) = (names(name, missing(kind))?, 3);
        let arguments = one(&*database).with(2, &*table).with(delete_data, false);
        self.sockets.call(Changes, "drop_table", arguments, &[Some(missing(kind))]).await.map(drop)
    }

    async fn rename(&self, kind: Kind, from: &ObjectName, to: &ObjectName) -> Result<()> {
        self.database(&to.namespace).await?;
        self.rename_under_lock(kind, from, to).await
    }

    async fn release_files(&self, name: &ObjectName, dry_run: bool) -> Result<()> {
        self.turn_purge_off(name, dry_run).await
    }

    fn writer(&self) -> Writer<'_> {
        Writer::Caller(self)
    }
}

/// A struct whose first field is `value`.
fn one(value: impl Into<Value>) -> Fields {
    Fields::default().with(1, value)
}

/// For one table or several. Hive 3 and 4 refuse the whole request if one of them is an insert-only
/// table and the client does not say that it knows those. Serac only passes them over.
fn table_request(database: &str, names: impl Into<Value>) -> Fields {
    one(one(database).with(2, names).with(3, one(&[INSERT_ONLY_TABLES][..])))
}

fn database(path: &NamespacePath, absent: ErrorKind) -> Result<String> {
    plain(parameters::database(path, absent)?, absent)
}

fn names(name: &ObjectName, absent: ErrorKind) -> Result<(String, String)> {
    Ok((database(&name.namespace, absent)?, plain(&name.name, absent)?))
}

/// Hive reads other characters as patterns, or as the way to another of its catalogs. Its names
/// ignore case and its locks need not, so all go in lower case.
fn plain(name: &str, absent: ErrorKind) -> Result<String> {
    if !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_') {
        return Ok(name.to_ascii_lowercase());
    }
    Err(absent.because(format!("Hive's names have only letters, digits and '_', unlike {name:?}")))
}
