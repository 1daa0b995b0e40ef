//! Enough of a Hive Metastore to lose its replies. It acts as Hive 4 does, or as 3.1.
//! The `hive` judges have real ones.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use serac_federation::hive::thrift::{Fields, Message, REPLY, Value};
use serac_model::Properties;
use tokio::io::{AsyncWriteExt, BufStream};
use tokio::net::{TcpListener, TcpStream};

pub const ALTER: &str = "alter_table_with_environment_context";
pub const FOLDER: &str = "s3://warehouse/demo/hive/sales.db";
const PARTITION_KEYS: i16 = 8;
const INSERT_ONLY_TABLES: i32 = 2;
const PARAMETERS: i16 = 9;

#[derive(Clone)]
pub struct Metastore {
    pub uri: String,
    pub state: Arc<Mutex<State>>,
}

#[derive(Default)]
pub struct State {
    pub tables: BTreeMap<String, Fields>,
    /// Each lock's id and agent. The first holds it, and the others wait.
    pub locks: Vec<(i64, String)>,
    pub calls: Vec<String>,
    /// For the next call of each method.
    pub mishaps: BTreeMap<&'static str, Mishap>,
    /// As Hive 3.1 does.
    pub ignores_expected_pointer: bool,
    /// The tables whose folders a drop in Hive has deleted.
    pub purged: Vec<String>,
    last_lock: i64,
}

pub enum Mishap {
    LoseRequest,
    LoseReply,
    /// Does nothing, and throws the method's first exception.
    Refuse(&'static str),
    /// Acts, and then throws.
    FailAfterwards,
    /// The metastore runs it again, as it does after losing its database's reply.
    Repeated,
    /// Another writer gets in first.
    Preceded(Box<dyn FnOnce(&mut State) + Send>),
}

fn field(id: i16, value: impl Into<Value>) -> Fields {
    Fields::default().with(id, value)
}

impl Metastore {
    pub async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let uri = format!("thrift://{}", listener.local_addr().unwrap());
        let metastore = Self { uri, state: Arc::default() };
        let served = metastore.clone();
        tokio::spawn(async move {
            while let Ok((socket, _)) = listener.accept().await {
                tokio::spawn(served.clone().serve(socket));
            }
        });
        metastore
    }

    pub fn with<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        change(&mut self.state.lock().unwrap())
    }

    async fn serve(self, socket: TcpStream) {
        let mut socket = BufStream::new(socket);
        while let Ok(Message { method, body, .. }) = Message::read(&mut socket).await {
            let Some(body) = self.with(|state| state.suffer(&method, &body)) else { return };
            socket.write_all(&Message { kind: REPLY, method, body }.into_bytes()).await.unwrap();
            socket.flush().await.unwrap();
        }
    }
}

impl State {
    pub fn parameters(&self, table: &str) -> Properties {
        self.tables[table].strings(PARAMETERS)
    }

    pub fn set(&mut self, table: &str, key: &str, value: &str) {
        let seen = self.tables.remove(table).unwrap_or_else(|| field(1, table));
        let mut parameters = seen.strings(PARAMETERS);
        parameters.insert(key.into(), value.into());
        self.tables.insert(table.into(), seen.with(PARAMETERS, parameters));
    }

    /// `DROP TABLE`, by one of Hive's own users.
    pub fn drop_with_data(&mut self, table: &str) {
        let purge = self.parameters(table).remove("external.table.purge");
        self.purged
            .extend(purge.filter(|it| it.eq_ignore_ascii_case("true")).map(|_| table.into()));
        self.tables.remove(table);
    }

    /// Whether `request` is for an insert-only table, from a client that does not know those.
    fn is_beyond_the_client(&self, request: &Fields) -> bool {
        let known = request.fields(3).map_or(&[][..], |it| it.items(1));
        let mut names = request.items(2).iter().filter_map(Value::text).chain(request.text(2));
        let is_insert_only = |table: &Fields| {
            table
                .strings(PARAMETERS)
                .get("transactional_properties")
                .is_some_and(|it| it == "insert_only")
        };
        !known.contains(&INSERT_ONLY_TABLES.into())
            && names.any(|name| self.tables.get(name).is_some_and(is_insert_only))
    }

    fn suffer(&mut self, method: &str, arguments: &Fields) -> Option<Fields> {
        self.calls.push(method.to_owned());
        match self.mishaps.remove(method) {
            None => Some(self.answer(method, arguments)),
            Some(Mishap::LoseRequest) => None,
            Some(Mishap::Refuse(words)) => Some(field(1, field(1, words))),
            Some(Mishap::Preceded(other)) => {
                other(self);
                Some(self.answer(method, arguments))
            }
            Some(Mishap::Repeated) => {
                self.answer(method, arguments);
                Some(self.answer(method, arguments))
            }
            Some(mishap) => {
                self.answer(method, arguments);
                matches!(mishap, Mishap::FailAfterwards).then(|| field(2, field(1, "a listener")))
            }
        }
    }

    fn answer(&mut self, method: &str, arguments: &Fields) -> Fields {
        let request = arguments.fields(1).cloned().unwrap_or_default();
        let name = |fields: &Fields, id| fields.text(id).unwrap().to_owned();
        match method {
            "get_database" => return field(0, field(1, "sales").with(3, FOLDER)),
            "get_all_tables" => return field(0, &*Vec::from_iter(self.tables.keys().cloned())),
            "get_table_objects_by_name_req" | "get_table_req"
                if self.is_beyond_the_client(&request) =>
            {
                return field(1, field(1, "The client does not support insert-only tables"));
            }
            "get_table_objects_by_name_req" => {
                return field(0, field(1, Vec::from_iter(self.tables.values().cloned())));
            }
            "get_table_req" => {
                return match self.tables.get(&name(&request, 2)) {
                    Some(table) => field(0, field(1, table.clone())),
                    None => field(2, field(1, "no such table")),
                };
            }
            "create_table" => _ = self.tables.insert(name(&request, 1), request),
            "drop_table" => _ = self.tables.remove(&name(arguments, 2)),
            ALTER => {
                let (table, context) =
                    (name(arguments, 2), arguments.fields(4).unwrap().strings(1));
                let expected = context.get("expected_parameter_key").map(|key| {
                    self.parameters(&table).get(key) == context.get("expected_parameter_value")
                });
                if expected == Some(false) && !self.ignores_expected_pointer {
                    return field(2, field(1, "The table has been modified."));
                }
                let next = arguments.fields(3).unwrap().clone();
                let seen = &self.tables[&table];
                if seen.text(12) != Some("VIRTUAL_VIEW")
                    && next.items(PARTITION_KEYS).len() != seen.items(PARTITION_KEYS).len()
                {
                    return field(1, field(1, "partition keys can not be changed."));
                }
                if next.text(2) != Some("sales") {
                    return field(1, field(1, "Unable to change partition or table."));
                }
                self.tables.remove(&table);
                self.tables.insert(name(&next, 1), next);
            }
            "lock" => {
                self.last_lock += 1;
                self.locks.push((self.last_lock, name(&request, 5)));
                return self.standing_of(self.last_lock);
            }
            "check_lock" => return self.standing_of(request.number(1).unwrap()),
            "unlock" => self.locks.retain(|lock| Some(lock.0) != request.number(1)),
            "show_locks" => {
                let shown = self.locks.iter().map(|(id, agent)| field(1, *id).with(13, &**agent));
                return field(0, field(1, Vec::from_iter(shown)));
            }
            "heartbeat" => {}
            other => panic!("{other} was called"),
        }
        Fields::default()
    }

    fn standing_of(&self, lock: i64) -> Fields {
        field(0, field(1, lock).with(2, if self.locks[0].0 == lock { 1 } else { 2 }))
    }
}
