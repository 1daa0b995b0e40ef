//! Keeps web pages away from servers on the developer's machine.
//!
//! A browser lets any page send requests to loopback, and marks them with the page's `Origin`.
//! A page can also point its own name at loopback, which leaves that name in `Host`.

use std::net::IpAddr;

use http::uri::Authority;
use http::{HeaderMap, header};

/// No page can be served under these by a stranger, nor under an address that is ours.
const LOCAL_NAMES: [&str; 3] = ["localhost", "host.docker.internal", "host.containers.internal"];

/// The names, beside addresses and those of the machine itself, that a server answers to.
#[derive(Clone, Default)]
pub struct Hosts(pub Vec<String>);

impl Hosts {
    /// Why a request must be refused, if it must.
    pub fn refusal(&self, headers: &HeaderMap) -> Option<&'static str> {
        let values = |name| headers.get_all(name).into_iter().map(|it| it.to_str().unwrap_or(""));
        if !values(header::HOST).all(|host| self.knows(host)) {
            return Some(
                "The local stack does not answer to this host name. Use its address, or give the \
                 name to serac dev --hostname.",
            );
        }
        let is_own = |origin: &str| {
            let (_scheme, authority) = origin.split_once("://").unwrap_or_default();
            values(header::HOST).any(|host| host.eq_ignore_ascii_case(authority))
        };
        (!values(header::ORIGIN).all(is_own))
            .then_some("The local stack takes no request from a page of another site.")
    }

    fn knows(&self, host: &str) -> bool {
        let Ok(authority) = host.parse::<Authority>() else { return false };
        let name = authority.host();
        let mut names = LOCAL_NAMES.into_iter().chain(self.0.iter().map(String::as_str));
        name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
            || names.any(|known| known.eq_ignore_ascii_case(name))
    }
}
