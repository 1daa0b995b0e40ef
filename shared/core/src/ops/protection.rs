//! Protects a table, view, namespace or catalog. Each operation that it stops checks for itself.

use serac_model::{Address, Error, Kind, Node, Result};
use serac_protocol::{ProtectedEntity, Protection};

use crate::authz::{Caller, action};

impl Caller {
    pub async fn protection(&self, address: &Address) -> Result<Protection> {
        let action = match address.kind {
            Kind::Table => action::TABLE_EXISTS,
            Kind::View => action::VIEW_EXISTS,
            _ => action::GET_PROTECTION,
        };
        let permit = self.locate::<Node>(address).await?.permit(action).await?;
        Ok(shown(permit.protected_in(address)?))
    }

    /// Lifting it leaves the protection of what lies above and below as it is.
    pub async fn set_protection(&self, address: &Address, on: bool) -> Result<Protection> {
        let action = if on { action::PROTECT } else { action::UNPROTECT };
        self.retrying(|| async {
            let lookup = self.look_up(&[address]).await?;
            let catalog = lookup.find::<Node>(&Address::catalog(&address.catalog))?;
            let permit = catalog.permit(action).await?;
            if permit.mount_above(address).is_some_and(|it| it.node.address != *address) {
                return Err(Error::bad_request(format!(
                    "A remote catalog owns {address}. Protect the whole mount instead"
                )));
            }
            lookup.find::<Node>(address)?;
            let seen = permit.lineage(address)?.pop().ok_or_else(|| address.missing())?;
            if seen.protected.unwrap_or(false) != on {
                let node = Node { protected: Some(on), ..seen.value.clone() };
                permit.rewrite_node(&seen, &node, address).await?;
            }
            let mut protected = permit.protected_in(address)?;
            protected.retain(|it| it != address);
            protected.extend(on.then(|| address.clone()));
            Ok(shown(protected))
        })
        .await
    }
}

fn shown(protected: Vec<Address>) -> Protection {
    let entity = |Address { kind, path, .. }| ProtectedEntity { kind, path };
    Protection { protected: !protected.is_empty(), by: protected.into_iter().map(entity).collect() }
}
