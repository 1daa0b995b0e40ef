//! Watches, holds up and breaks the catalog's calls, underneath its AWS clients.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use bytes::Bytes;
use http::{Method, Request, Response};
use serac_platform::{HttpClient, Transport, TransportError};
use serde_json::json;
use tokio::sync::Semaphore;

use crate::PATIENCE;

#[derive(Default)]
pub struct Aws {
    network: HttpClient,
    calls: Mutex<Vec<AwsCall>>,
    rules: Mutex<Vec<(Selector, Effect, Hook)>>,
}

#[derive(Debug, Clone)]
pub struct AwsCall {
    /// As AWS names it: `UpdateItem`, `PutObject`, `AssumeRole`. For other servers, the method.
    pub operation: String,
    pub url: String,
    pub body: Bytes,
}

#[derive(Debug, Clone)]
pub enum Fault {
    /// No connection is made, and the caller knows it.
    NotSent,
    /// The request vanishes on its way, and the caller cannot tell.
    LoseRequest,
    /// The request takes effect, and its reply vanishes.
    LoseReply,
    /// The service answers with this status and error code, and does nothing.
    Error(u16, &'static str),
    /// The same, with a whole body.
    Answer(u16, String),
}

/// Chooses calls. It takes effect with one of [`Self::fail`], [`Self::pause`] and
/// [`Self::pause_reply`]. The oldest rule that matches a call has it.
#[must_use]
pub struct Rule<'a> {
    aws: &'a Aws,
    selector: Selector,
}

struct Selector {
    operation: String,
    text: String,
    skip: usize,
    times: usize,
}

#[derive(Clone)]
enum Effect {
    Fail(Fault),
    PauseRequest(Arc<Turnstile>),
    PauseReply(Arc<Turnstile>),
}

/// Tells whether a rule has met its calls.
#[derive(Clone, Default)]
pub struct Hook(Arc<AtomicUsize>);

/// Holds calls until it is released or dropped.
#[must_use]
pub struct Pause(Arc<Turnstile>);

struct Turnstile {
    arrivals: Semaphore,
    /// Never has a permit. Closing it lets everybody through.
    barrier: Semaphore,
}

impl Aws {
    /// The next call of `operation`.
    pub fn next(&self, operation: &str) -> Rule<'_> {
        let (operation, text) = (operation.to_owned(), String::new());
        Rule { aws: self, selector: Selector { operation, text, skip: 0, times: 1 } }
    }

    /// All calls of `operation`, until [`Self::heal`].
    pub fn every(&self, operation: &str) -> Rule<'_> {
        self.next(operation).times(usize::MAX)
    }

    /// Removes all rules.
    pub fn heal(&self) {
        self.rules.lock().unwrap().clear();
    }

    /// The calls since the last time that this was asked.
    pub fn take_calls(&self) -> Vec<AwsCall> {
        std::mem::take(&mut self.calls.lock().unwrap())
    }

    /// [`Self::take_calls`], by name.
    pub fn take_operations(&self) -> Vec<String> {
        self.take_calls().into_iter().map(|call| call.operation).collect()
    }

    fn effect_on(&self, call: &AwsCall) -> Option<Effect> {
        let mut rules = self.rules.lock().unwrap();
        let (_, effect, hook) = rules.iter_mut().find_map(|it| it.0.takes(call).then_some(it))?;
        hook.0.fetch_add(1, Ordering::SeqCst);
        Some(effect.clone())
    }
}

impl Selector {
    fn takes(&mut self, call: &AwsCall) -> bool {
        if self.times == 0 || self.operation != call.operation || !call.mentions(&self.text) {
            return false;
        }
        let skipped = self.skip > 0;
        *(if skipped { &mut self.skip } else { &mut self.times }) -= 1;
        !skipped
    }
}

impl Rule<'_> {
    /// Only calls with `text` in their URL or body.
    pub fn mentioning(mut self, text: &str) -> Self {
        self.selector.text = text.to_owned();
        self
    }

    /// Lets this many calls pass first.
    pub fn skip(mut self, calls: usize) -> Self {
        self.selector.skip = calls;
        self
    }

    pub fn times(mut self, calls: usize) -> Self {
        self.selector.times = calls;
        self
    }

    pub fn fail(self, fault: Fault) -> Hook {
        self.install(Effect::Fail(fault))
    }

    /// Holds the call before it is sent.
    pub fn pause(self) -> Pause {
        self.hold(Effect::PauseRequest)
    }

    /// Lets the call take effect, and holds its reply.
    pub fn pause_reply(self) -> Pause {
        self.hold(Effect::PauseReply)
    }

    fn hold(self, effect: fn(Arc<Turnstile>) -> Effect) -> Pause {
        let turnstile = Turnstile { arrivals: Semaphore::new(0), barrier: Semaphore::new(0) };
        let pause = Pause(Arc::new(turnstile));
        self.install(effect(pause.0.clone()));
        pause
    }

    fn install(self, effect: Effect) -> Hook {
        let hook = Hook::default();
        self.aws.rules.lock().unwrap().push((self.selector, effect, hook.clone()));
        hook
    }
}

impl Hook {
    pub fn hits(&self) -> usize {
        self.0.load(Ordering::SeqCst)
    }
}

impl Pause {
    /// Waits until one more call is being held.
    pub async fn reached(&self) {
        let arrival = tokio::time::timeout(PATIENCE, self.0.arrivals.acquire()).await;
        arrival.expect("the call to be paused never came").unwrap().forget();
    }

    pub fn release(self) {}
}

impl Drop for Pause {
    fn drop(&mut self) {
        self.0.barrier.close();
    }
}

impl Turnstile {
    async fn pass(&self) {
        self.arrivals.add_permits(1);
        drop(self.barrier.acquire().await);
    }
}

impl AwsCall {
    pub fn of(request: &Request<Bytes>) -> Self {
        let (url, body) = (request.uri().to_string(), request.body().clone());
        Self { operation: operation(request).to_owned(), url, body }
    }

    pub fn mentions(&self, text: &str) -> bool {
        self.url.contains(text) || String::from_utf8_lossy(&self.body).contains(text)
    }
}

fn header<'r>(request: &'r Request<Bytes>, name: &str) -> &'r str {
    request.headers().get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
}

fn operation(request: &Request<Bytes>) -> &str {
    if let Some((_service, operation)) = header(request, "x-amz-target").split_once('.') {
        return operation;
    }
    if let Some(form) = request.body().strip_prefix(b"Action=") {
        return std::str::from_utf8(form).unwrap().split('&').next().unwrap();
    }
    let query = request.uri().query().unwrap_or_default();
    match *request.method() {
        _ if !header(request, "authorization").contains("/s3/") => request.method().as_str(),
        Method::GET if query.contains("list-type=") => "ListObjectsV2",
        Method::GET if query.starts_with("versions") => "ListObjectVersions",
        Method::GET => "GetObject",
        Method::HEAD => "HeadObject",
        Method::PUT => "PutObject",
        Method::DELETE => "DeleteObject",
        Method::POST if query.starts_with("delete") => "DeleteObject",
        _ => request.method().as_str(),
    }
}

/// An error in the format of the service that `request` is for.
fn error_body(request: &Request<Bytes>, code: &str) -> String {
    let xml = format!("<Error><Code>{code}</Code><Message>injected</Message></Error>");
    if request.headers().contains_key("x-amz-target") {
        json!({ "__type": code, "message": "injected" }).to_string()
    } else if request.body().starts_with(b"Action=") {
        format!("<ErrorResponse>{xml}</ErrorResponse>")
    } else {
        xml
    }
}

#[async_trait]
impl Transport for Aws {
    async fn send(&self, request: Request<Bytes>) -> Result<Response<Bytes>, TransportError> {
        let call = AwsCall::of(&request);
        let effect = self.effect_on(&call);
        self.calls.lock().unwrap().push(call);
        let answer = |status: u16, body: String| {
            Ok(Response::builder().status(status).body(body.into()).unwrap())
        };
        let lost = || TransportError::Lost("injected".into());
        match effect {
            None => self.network.send(request).await,
            Some(Effect::PauseRequest(turnstile)) => {
                turnstile.pass().await;
                self.network.send(request).await
            }
            Some(Effect::PauseReply(turnstile)) => {
                let reply = self.network.send(request).await;
                turnstile.pass().await;
                reply
            }
            Some(Effect::Fail(fault)) => match fault {
                Fault::NotSent => Err(TransportError::NotSent("injected".into())),
                Fault::LoseRequest => Err(lost()),
                Fault::LoseReply => self.network.send(request).await.and(Err(lost())),
                Fault::Error(status, code) => answer(status, error_body(&request, code)),
                Fault::Answer(status, body) => answer(status, body),
            },
        }
    }
}
