//! What a catalog's properties mean for its tables and views: defaults, overrides and purges.

use serac_iceberg::{Properties, TableChange};
use serac_model::{Error, Result, Switch, is_client_setting, properties};

use crate::context::ReadContext;
use crate::tables::api_error;

/// The catalog's defaults fill gaps in `given`, and its overrides win over it.
pub(crate) fn with_catalog_properties(
    context: &ReadContext,
    given: Properties,
    kind: &str,
) -> Result<Properties> {
    let mut properties = catalog_properties(context, &format!("{kind}-default."))?;
    properties.extend(given);
    properties.extend(catalog_properties(context, &format!("{kind}-override."))?);
    Ok(properties)
}

/// The same for the commit of a staged create, which need not repeat what the stage returned.
pub(crate) fn change_with_catalog_properties(
    context: &ReadContext,
    change: &TableChange,
) -> Result<TableChange> {
    let defaults = catalog_properties(context, "table-default.")?;
    let overrides = catalog_properties(context, "table-override.")?;
    change.with_properties(defaults, overrides).map_err(api_error)
}

/// Those that start with `prefix`, without it.
fn catalog_properties(context: &ReadContext, prefix: &str) -> Result<Properties> {
    let found: Properties = (context.catalog()?.properties.iter())
        .filter_map(|(key, value)| Some((key.strip_prefix(prefix)?.to_owned(), value.clone())))
        // A catalog cannot gain these, but may have had them since before that rule.
        .filter(|(key, _)| !is_client_setting(key))
        .collect();
    properties::check_unreserved(found.keys()).map(|()| found)
}

pub(crate) fn check_may_purge(context: &ReadContext) -> Result<()> {
    if context.is_on(Switch::DropWithPurge) {
        return Ok(());
    }
    Err(Error::forbidden(
        "Unable to purge entity: polaris.config.drop-with-purge.enabled (DROP_WITH_PURGE_ENABLED) is off",
    ))
}
