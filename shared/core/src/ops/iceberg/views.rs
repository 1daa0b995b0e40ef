//! Views. They commit as tables do, and have no data to vend credentials for.

use serac_iceberg::{
    NewView, Properties, Schema, ViewChange, ViewMetadata, ViewUpdate, ViewVersion,
};
use serac_model::{Address, Kind, Location, Namespace, Result, Table, properties};
use serac_store::{Keys, Stored, Transaction};

use super::commits::gave_up;
use super::creates::{check_new, creation, namespace_wide_rules, with_catalog_properties};
use super::{Loaded, Snapshots, check_internal, forwarded};
use crate::content::commit::{PendingCommit, land};
use crate::content::layout::check_client_may_place;
use crate::content::metadata::{MetadataFile, refusal};
use crate::gate::action::{self, Action};
use crate::gate::{Granted, Lookup, Permit};
use crate::{Caller, Listed, Paging};

#[derive(Clone)]
pub struct ViewDefinition {
    pub schema: Schema,
    pub version: ViewVersion,
    pub location: Option<String>,
    pub properties: Properties,
}

impl Caller {
    pub async fn list_views(&self, namespace: &Address, paging: &Paging) -> Result<Listed> {
        self.list_children(namespace, Kind::View, action::LIST_VIEWS, paging).await
    }

    pub async fn view_exists(&self, address: &Address) -> Result<()> {
        self.object_exists(address, action::VIEW_EXISTS).await
    }

    pub async fn load_view(&self, address: &Address) -> Result<Loaded> {
        self.retrying(|| async {
            let lookup = self.look_up(&[address], Keys::default()).await?;
            if let Some(target) = lookup.remote(address)? {
                return Box::pin(forwarded::loads::load_view(target)).await;
            }
            let permit = lookup.find::<Table>(address)?.permit(action::LOAD_VIEW).await?;
            let file = MetadataFile::<ViewMetadata>::current(&permit, &permit.target).await?;
            Loaded::on_request(&permit, &file, Snapshots::All)
        })
        .await
    }

    pub async fn create_view(
        &self,
        address: &Address,
        definition: &ViewDefinition,
    ) -> Result<Loaded> {
        check_new(address, &definition.properties)?;
        let created = self.retrying(|| async {
            let lookup = self.look_up(&[address], Keys::default()).await?;
            if let Some(home) = lookup.remote_home(address)? {
                return Box::pin(forwarded::creates::create_view(home, address, definition)).await;
            }
            let permit = permit_new_view(&lookup, address, action::CREATE_VIEW).await?;
            check_internal(&permit, "create view")?;
            let ViewDefinition { schema, version, location, properties } = definition.clone();
            check_client_may_place(&permit, location.is_some(), properties.keys())?;
            let location = permit.location_or_default(address, location.as_deref())?;
            let properties = with_catalog_properties(&permit, properties, "view")?;
            let view = NewView { schema, version, location, properties };
            let metadata =
                ViewMetadata::create(view, permit.new_uuid(), permit.now().0).map_err(refusal)?;
            let pending =
                PendingCommit::create(&permit, permit.new_node(address), metadata, permit.rules()?)
                    .await?;
            land_view(&permit, creation(&permit, &pending)?, pending).await
        });
        self.or_replay::<ViewMetadata>(address, created.await).await
    }

    pub async fn register_view(
        &self,
        address: &Address,
        metadata_location: &str,
    ) -> Result<Loaded> {
        address.object_name().check_new()?;
        let file = Location::parse_metadata_file(metadata_location)?;
        let registered = self.retrying(|| async {
            let lookup = self.look_up(&[address], Keys::default()).await?;
            if let Some(home) = lookup.remote_home(address)? {
                return Box::pin(forwarded::creates::register_view(
                    home,
                    address,
                    metadata_location,
                ))
                .await;
            }
            let permit = permit_new_view(&lookup, address, action::REGISTER_VIEW).await?;
            let pending = PendingCommit::register(
                &permit,
                permit.new_node(address),
                None,
                &file,
                permit.rules()?,
            )
            .await?;
            land_view(&permit, creation(&permit, &pending)?, pending).await
        });
        self.or_replay::<ViewMetadata>(address, registered.await).await
    }

    pub async fn replace_view(&self, address: &Address, change: &ViewChange) -> Result<Loaded> {
        let (mut moves, mut keys_set) = (false, Vec::new());
        for update in &change.updates {
            match update {
                ViewUpdate::SetLocation { .. } => moves = true,
                ViewUpdate::SetProperties { updates } => keys_set.extend(updates.keys()),
                ViewUpdate::RemoveProperties { removals } => {
                    properties::check_unreserved(removals)?
                }
                _ => {}
            }
        }
        properties::check_content_keys(keys_set.clone())?;
        let replaced = self.retrying(|| async {
            let lookup = self.look_up(&[address], Keys::default()).await?;
            if let Some(target) = lookup.remote(address)? {
                return Box::pin(forwarded::commits::replace_view(target, change)).await;
            }
            let permit = lookup.find::<Table>(address)?.permit(action::REPLACE_VIEW).await?;
            check_internal(&permit, "replace view")?;
            check_client_may_place(&permit, moves, keys_set.clone())?;
            let view = &permit.target.value;
            let current = MetadataFile::<ViewMetadata>::current(&permit, &permit.target).await?;
            let Some(next) = current.metadata.commit(change, permit.now().0).map_err(refusal)?
            else {
                permit.finish_unchanged(current.outcome(view.node.id)).await?;
                return Ok(Loaded::after_change(&permit, &current));
            };
            let rules = namespace_wide_rules(&permit, view)?;
            let pending =
                PendingCommit::commit(&permit, permit.new_id(), (view, current), next, &[], rules)
                    .await?;
            land_view(&permit, Transaction::commit(view, &pending.table.pointer)?, pending).await
        });
        self.or_replay::<ViewMetadata>(address, replaced.await.map_err(gave_up)).await
    }
}

async fn permit_new_view<'c>(
    lookup: &Lookup<'c>,
    address: &Address,
    action: Action,
) -> Result<Permit<'c, Stored<Namespace>>> {
    lookup.check_not_visibly_taken(address).await?;
    let permit = lookup.home_of(address)?.permit(action).await?;
    lookup.check_free(address).map(|()| permit)
}

async fn land_view(
    granted: &Granted<'_>,
    transaction: Transaction,
    pending: PendingCommit<ViewMetadata>,
) -> Result<Loaded> {
    land(granted, std::slice::from_ref(&pending), transaction, pending.outcome()).await?;
    Ok(Loaded::after_change(granted, &pending.file))
}
