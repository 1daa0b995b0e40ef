//! Bodies of Polaris's own APIs, read as leniently as Polaris reads them.

use serac_model::{ErrorKind, Result};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::Request;

impl Request {
    /// [`Self::json`] for a body in which `null` counts as absent.
    pub(crate) fn lenient_json<T: DeserializeOwned>(&self) -> Result<T> {
        parse(&self.fields_without_nulls()?, None)
    }

    /// [`Self::lenient_json`] for the object under `wrapper`, or the body itself if it has none.
    pub(crate) fn wrapped_json<T: DeserializeOwned>(&self, wrapper: &str) -> Result<T> {
        let fields = self.fields_without_nulls()?;
        match fields.get(wrapper) {
            None => parse(&fields, None),
            Some(Value::Object(inner)) => parse(inner, Some(wrapper)),
            Some(_) => Err(ErrorKind::InvalidValue
                .because(format!("Invalid value: {wrapper} must be an object"))),
        }
    }

    fn fields_without_nulls(&self) -> Result<Map<String, Value>> {
        let mut fields = self.json()?;
        drop_nulls(&mut fields);
        Ok(fields)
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
