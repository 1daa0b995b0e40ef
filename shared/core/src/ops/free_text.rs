//! The limit on descriptions and other free text.

use serac_model::{Error, Result, limits};

/// For free text that is kept in an entity's own item.
pub(crate) fn check_text(field: &str, text: Option<&str>) -> Result<()> {
    if text.is_none_or(|text| text.len() <= limits::TEXT_BYTES) {
        return Ok(());
    }
    Err(Error::illegal(format!("{field} may take at most {} KB", limits::TEXT_BYTES / 1024)))
}
