//! Records every request. Only those for loopback leave the process.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use bytes::Bytes;
use http::{Request, Response};
use serac_model::Secret;
use serac_platform::{Clock, HttpClient, Transport, TransportError};

use super::{Config, TestClock, stand_ins};

#[derive(Clone)]
pub struct Sent(pub Request<Bytes>);

impl Sent {
    pub fn url(&self) -> String {
        self.0.uri().to_string()
    }

    pub fn body(&self) -> String {
        String::from_utf8_lossy(self.0.body()).into_owned()
    }

    pub fn form(&self) -> Config {
        pairs(&self.body())
    }

    pub fn header(&self, name: &str) -> &str {
        self.0.headers().get(name).map_or("", |value| value.to_str().unwrap())
    }

    fn mentions(&self, text: &str) -> bool {
        format!("{} {} {}", self.0.method(), self.url(), self.body()).contains(text)
    }
}

pub fn pairs(query: &str) -> Config {
    form_urlencoded::parse(query.as_bytes()).into_owned().collect()
}

pub fn xml_error(status: u16, code: &str) -> Response<Bytes> {
    let error = format!("<Error><Code>{code}</Code><Message>quoted-token</Message></Error>");
    let body = format!("<ErrorResponse>{error}</ErrorResponse>");
    Response::builder().status(status).body(body.into()).unwrap()
}

#[derive(Default)]
struct State {
    sent: Vec<Sent>,
    planned: Vec<(String, Response<Bytes>)>,
    hanging: Option<String>,
    secrets: BTreeMap<String, Secret>,
}

pub struct Network {
    state: Mutex<State>,
    clock: Arc<TestClock>,
    loopback: HttpClient,
}

impl Network {
    pub fn new(clock: Arc<TestClock>) -> Self {
        Self { state: Mutex::default(), clock, loopback: HttpClient::default() }
    }

    /// Answers the next request whose method, URL and body mention `text`.
    pub fn answer_next(&self, text: &str, response: Response<Bytes>) {
        self.state.lock().unwrap().planned.push((text.into(), response));
    }

    /// Never answers the requests that mention `text`.
    pub fn hang(&self, text: &str) {
        self.state.lock().unwrap().hanging = Some(text.into());
    }

    pub fn put_secret(&self, name: String, value: Secret) {
        self.state.lock().unwrap().secrets.insert(name, value);
    }

    pub fn all(&self, text: &str) -> Vec<Sent> {
        self.state.lock().unwrap().sent.iter().filter(|it| it.mentions(text)).cloned().collect()
    }

    pub fn count(&self, text: &str) -> usize {
        self.all(text).len()
    }

    #[track_caller]
    pub fn last(&self, text: &str) -> Sent {
        let found = self.state.lock().unwrap().sent.iter().rfind(|it| it.mentions(text)).cloned();
        found.unwrap_or_else(|| panic!("no request mentions {text:?}"))
    }

    fn answer_in_memory(&self, sent: Sent) -> Option<Response<Bytes>> {
        let mut state = self.state.lock().unwrap();
        state.sent.push(sent.clone());
        if let Some(index) = state.planned.iter().position(|(text, _)| sent.mentions(text)) {
            return Some(state.planned.remove(index).1);
        }
        (sent.0.uri().host() != Some("127.0.0.1"))
            .then(|| stand_ins::answer(&sent, state.sent.len(), self.clock.now(), &state.secrets))
    }
}

#[async_trait]
impl Transport for Network {
    async fn send(&self, request: Request<Bytes>) -> Result<Response<Bytes>, TransportError> {
        // Lets every concurrent caller arrive before the first has its answer.
        tokio::task::yield_now().await;
        let sent = Sent(request.clone());
        if self.state.lock().unwrap().hanging.as_ref().is_some_and(|text| sent.mentions(text)) {
            return std::future::pending().await;
        }
        match self.answer_in_memory(sent) {
            Some(response) => Ok(response),
            None => self.loopback.send(request).await,
        }
    }
}
