//! Bodies of Polaris's own APIs, read as leniently as Polaris reads them.

use serac_model::{ErrorKind, Result};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::Request;

/// A JSON body in which `null` counts as absent, and a wrapping field may be left out.
pub struct LenientBody(Map<String, Value>);

impl LenientBody {
    pub fn of(request: &Request) -> Result<Self> {
        let mut fields = request.json()?;
        drop_nulls(&mut fields);
        Ok(Self(fields))
    }

    pub fn whole<T: DeserializeOwned>(&self) -> Result<T> {
        parse(&self.0, None)
    }

    /// The object under `wrapper`, or the body itself if it has no such field.
    pub fn unwrapped<T: DeserializeOwned>(&self, wrapper: &str) -> Result<T> {
        match self.0.get(wrapper) {
            None => self.whole(),
            Some(Value::Object(inner)) => parse(inner, Some(wrapper)),
            Some(_) => Err(ErrorKind::InvalidValue
                .because(format!("Invalid value: {wrapper} must be an object"))),
        }
    }
}

/// Generated clients write null for each field that they were not given.
fn drop_nulls(fields: &mut Map<String, Value>) {
    fields.retain(|_, value| !value.is_null());
    for (name, value) in fields {
        if let Value::Object(inner) = value
            && !matches!(name.as_str(), "properties" | "parameters")
        {
            drop_nulls(inner);
        }
    }
}

fn parse<T: DeserializeOwned>(fields: &Map<String, Value>, wrapper: Option<&str>) -> Result<T> {
    serde_path_to_error::deserialize(fields).map_err(|error| {
        let inner = error.path().iter().next().map(|_| error.path().to_string());
        let path: Vec<_> = wrapper.into_iter().chain(inner.as_deref()).collect();
        let place = if path.is_empty() { "request body".to_owned() } else { path.join(".") };
        ErrorKind::InvalidValue.because(format!("Invalid value: {place}: {}", error.inner()))
    })
}
