//! A service on a thread and runtime of its own, so that it neither stalls its caller's runtime
//! nor depends on that runtime being polled.

use std::convert::Infallible;
use std::thread::JoinHandle;
use std::time::Duration;

use anyhow::Context;
use http::{Request, Response, StatusCode};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper_util::rt::TokioIo;
use s3s::Body;
use tokio::net::TcpListener;
use tokio::sync::oneshot;

use crate::Hosts;

/// Enough to overlap disk waits. Each further thread costs a stack and an allocator arena.
const BLOCKING_THREADS: usize = 4;

pub struct Server {
    pub endpoint: String,
    running: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

impl Server {
    pub async fn start<F: Future<Output = ()>>(
        name: &str,
        listener: std::net::TcpListener,
        serve: impl FnOnce(TcpListener) -> F + Send + 'static,
    ) -> anyhow::Result<Self> {
        let endpoint = format!("http://{}", listener.local_addr()?);
        listener.set_nonblocking(true)?;
        // Accepted sockets inherit this.
        socket2::SockRef::from(&listener).set_tcp_nodelay(true)?;

        let (stop, stopped) = oneshot::channel();
        let (report, started) = oneshot::channel::<std::io::Result<()>>();
        let run = move || {
            let runtime = tokio::runtime::Builder::new_current_thread()
                .enable_io()
                .enable_time()
                .max_blocking_threads(BLOCKING_THREADS)
                .build();
            let parts = runtime.and_then(|runtime| {
                let listener = runtime.block_on(async { TcpListener::from_std(listener) })?;
                Ok((runtime, listener))
            });
            match parts {
                Err(error) => drop(report.send(Err(error))),
                Ok((runtime, listener)) => runtime.block_on(async {
                    drop(report.send(Ok(())));
                    tokio::select! {
                        () = serve(listener) => {}
                        _ = stopped => {}
                    }
                }),
            }
        };
        let thread = std::thread::Builder::new().name(name.to_owned()).spawn(run)?;
        let running = Some((stop, thread));
        let server = Self { endpoint, running };
        started.await?.with_context(|| format!("cannot start {name}"))?;
        Ok(server)
    }
}

impl Drop for Server {
    /// Waits for the thread, so that the port and the files are free on return.
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.running.take() {
            drop(stop);
            if thread.join().is_err() {
                tracing::error!(endpoint = self.endpoint, "an embedded service panicked");
            }
        }
    }
}

/// Answers for ever the requests that `hosts` does not refuse.
pub async fn serve<F>(
    listener: TcpListener,
    hosts: Hosts,
    answer: impl Fn(Request<Incoming>) -> F + Clone + Send + 'static,
) where
    F: Future<Output = Response<Body>> + Send + 'static,
{
    loop {
        let socket = match listener.accept().await {
            Ok((socket, _)) => socket,
            Err(error) => {
                // Usually too many open files, which passes.
                tracing::warn!(%error, "an embedded service cannot accept a connection");
                tokio::time::sleep(Duration::from_millis(100)).await;
                continue;
            }
        };
        let (hosts, answer) = (hosts.clone(), answer.clone());
        let service = hyper::service::service_fn(move |mut request: Request<Incoming>| {
            let (refusal, answer) = (hosts.refusal(request.headers()), answer.clone());
            async move {
                let Some(reason) = refusal else { return Ok(answer(request).await) };
                // A client that is still sending would otherwise see a reset.
                while let Some(Ok(_)) = request.frame().await {}
                let refusal = response(StatusCode::FORBIDDEN, "text/plain", reason.to_owned());
                Ok::<_, Infallible>(refusal.map(Body::from))
            }
        });
        let http = hyper::server::conn::http1::Builder::new();
        tokio::spawn(http.serve_connection(TokioIo::new(socket), service));
    }
}

pub(crate) fn response(
    status: StatusCode,
    content_type: &'static str,
    body: String,
) -> Response<String> {
    let mut response = Response::new(body);
    *response.status_mut() = status;
    let content_type = http::HeaderValue::from_static(content_type);
    response.headers_mut().insert(http::header::CONTENT_TYPE, content_type);
    response
}
