use std::io::ErrorKind;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener};

use anyhow::{Result, anyhow};

pub struct Listener {
    pub socket: TcpListener,
    /// Where a client on this machine reaches it.
    pub url: String,
}

impl Listener {
    pub fn bind(host: IpAddr, port: u16) -> Result<Self> {
        let address = SocketAddr::new(host, port);
        let socket = TcpListener::bind(address).map_err(|error| match error.kind() {
            ErrorKind::AddrInUse => anyhow!("port {port} is in use: choose another with --port"),
            _ => anyhow!("cannot listen on {address}: {error}"),
        })?;
        let reachable = match host {
            IpAddr::V4(Ipv4Addr::UNSPECIFIED) => Ipv4Addr::LOCALHOST.into(),
            IpAddr::V6(Ipv6Addr::UNSPECIFIED) => Ipv6Addr::LOCALHOST.into(),
            host => host,
        };
        let url = format!("http://{}", SocketAddr::new(reachable, socket.local_addr()?.port()));
        Ok(Self { socket, url })
    }

    /// Takes last time's `port` if it is free, so that clients outlive a restart, and notes
    /// the one that it took.
    pub fn preferring(host: IpAddr, port: &mut u16) -> Result<Self> {
        let listener = Self::bind(host, *port).or_else(|_| Self::bind(host, 0))?;
        *port = listener.socket.local_addr()?.port();
        Ok(listener)
    }
}
