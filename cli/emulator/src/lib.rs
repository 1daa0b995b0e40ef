//! The AWS services that `serac dev` and the tests run on, inside the calling process.
//!
//! [`DynamoDb`] embeds dynoxide. [`Cloud`] serves S3, STS and Secrets Manager on one port.
//! Each runs on a thread of its own, keeps no port number on disk, and stops when dropped.
//!
//! Both know two kinds of caller. The administrator may do anything. A role session may
//! use S3 as far as its session policy allows and until it expires, and nothing else.

mod clock;
mod cloud;
mod dynamodb;
mod events;
mod hosts;
mod iam;
mod private_file;
mod s3;
mod secrets;
mod server;
mod sts;

pub use cloud::{Cloud, CloudConfig};
pub use dynamodb::DynamoDb;
pub use hosts::Hosts;
pub use iam::Keys;
