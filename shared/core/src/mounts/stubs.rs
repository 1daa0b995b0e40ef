//! The stubs that hold grants below a mount. They come with the first grant, and follow a drop or
//! a rename that goes through Serac.

use serac_model::{
    Address, Adoption, Error, ErrorKind, Id, Kind, Node, Outcome, Result, Stub, Switch,
};
use serac_store::{Key, Listing, Stored};

use crate::context::{Context, RemoteName};
use crate::links;

/// The node that holds the grants on `target`. Makes any stub that it lacks, and those above that.
pub(crate) async fn ensure(context: &Context, target: &RemoteName) -> Result<Stored<Node>> {
    context.require_on(Switch::FederatedGrants)?;
    let folded = target.folded().address;
    if folded != target.address {
        return Err(Error::illegal(format!("Hive's names are in lower case. Grant on {folded}")));
    }
    let (store, mount) = (context.store(), &target.mount_point.node);
    let mut node = mount.clone();
    for level in target.address.lineage().into_iter().skip(mount.address.path.len() + 1) {
        let key = Key::<Node>::at(&level);
        node = match store.get(&key).await? {
            Some(seen) if seen.address == level => seen,
            // What was a table in the remote can be a view by now.
            Some(other)
                if other.grants.is_empty() && target.mount_point.mount.adoption.is_none() =>
            {
                remove(context, &other.address).await?;
                return Err(Error::contended("A stub of another kind had the name"));
            }
            Some(other) => return Err(level.taken_by(other.address.kind)),
            None if target.mount_point.mount.adoption == Some(Adoption::Copying) => {
                return Err(ErrorKind::CommitConflict.because(format!(
                    "Namespace {} is being made native. Grant on {level} once it is",
                    mount.address
                )));
            }
            None => {
                level.object_name().check_imported()?;
                let stub =
                    Stub { node: Node::new(context.new_id(), node.id, level), stub_in: mount.id };
                let mut transaction = context.begin(stub.node.id, None, &stub.node.address)?;
                transaction.require_unchanged(mount);
                transaction.create(&stub)?;
                store.write(transaction).await?;
                store.get(&key).await?.ok_or_else(|| Error::contended("A new stub was removed"))?
            }
        };
    }
    Ok(node)
}

/// Ends the grants on `address`, and on all that lies in it.
pub(crate) async fn remove(context: &Context, address: &Address) -> Result<()> {
    let store = context.store();
    let attempt = || async {
        let Some(seen) = store.get(&Key::<Stub>::at(address)).await? else { return Ok(()) };
        if address.kind == Kind::Namespace {
            Box::pin(remove_below(context, seen.node.id, address)).await?;
        }
        let mut transaction = context.begin(seen.node.id, Some(seen.revision), address)?;
        transaction.destroy(&seen);
        store.write(transaction).await?;
        links::forget_node(&store, &seen.node).await;
        Ok(())
    };
    context.retrying(attempt).await
}

/// Removes every stub below a catalog or namespace, and leaves what is native.
pub(crate) async fn remove_below(context: &Context, parent: Id, at: &Address) -> Result<()> {
    let (store, context) = (context.store(), &context.recorded_as("END_GRANTS"));
    for kind in [Kind::Table, Kind::View, Kind::Namespace] {
        for name in store.list(Listing::Stubs { parent, kind }, None, None).await?.names {
            remove_boxed(context, &at.child(kind, &name)).await?;
        }
    }
    Ok(())
}

/// The compiler cannot tell that a future which holds itself can be sent.
fn remove_boxed<'a>(
    context: &'a Context,
    address: &'a Address,
) -> futures_util::future::BoxFuture<'a, Result<()>> {
    Box::pin(remove(context, address))
}

/// Moves the grants on a table or view to its new name, in place of any that were there.
pub(crate) async fn rename(context: &Context, from: &RemoteName, to: &RemoteName) -> Result<()> {
    let store = context.store();
    let attempt = || async {
        remove(context, &to.address).await?;
        let seen = store.get(&Key::<Stub>::at(&from.address)).await?;
        let Some(seen) = seen.filter(|it| it.node.address == from.address) else { return Ok(()) };
        let home = to.address.parent().ok_or_else(|| to.address.missing())?;
        let parent = ensure(context, &to.at(&home)).await?.id;
        let node = Node { parent, address: to.address.clone(), ..seen.node.clone() };
        let detail = format!("{} to {}", from.address, to.address);
        let mut transaction = context.begin(node.id, Some(seen.revision), detail)?;
        transaction.rename(&seen, &Stub { node, ..seen.value.clone() })?;
        store.write(transaction).await
    };
    context.retrying(attempt).await
}

/// For a name that the remote has just given up.
pub(crate) async fn end_grants(context: &Context, target: &RemoteName) -> Result<((), Outcome)> {
    after_remote_change(target, remove(context, &target.folded().address).await)
}

/// The remote has acted, so no error may say that nothing happened.
pub(crate) fn after_remote_change(target: &RemoteName, moved: Result<()>) -> Result<((), Outcome)> {
    moved.map(|()| ((), Outcome::Done)).map_err(|cause| {
        ErrorKind::OutcomeUnknown.because(format!(
            "The remote catalog made the change, but grants may remain on {}: {cause}",
            target.address
        ))
    })
}
