//! The worker, which purges dropped tables while clients bring them back or take their folders.

use futures_util::future::join3;
use serac_api::Api;
use serac_platform::Deadline;

use super::ledger::Ledger;

/// Two runs of the schedule can overlap.
pub(super) async fn run(ledger: &Ledger<'_>, follows_stream: bool) {
    let stream = async {
        if follows_stream {
            follow(ledger).await;
        } else {
            ledger.world.network.services.end_stream();
        }
    };
    join3(sweep(ledger), sweep(ledger), stream).await;
}

async fn sweep(ledger: &Ledger<'_>) {
    while ledger.is_open() {
        ledger.world.dice.pause(200..4_000).await;
        ledger.world.sweep().await;
    }
}

/// Delivers each batch at least once.
async fn follow(ledger: &Ledger<'_>) {
    let (world, mut place) = (ledger.world, None);
    while ledger.is_open() {
        world.dice.pause(50..500).await;
        let (records, next) = world.network.services.stream(place.clone());
        let done = world.worker.handle_stream(&records, Deadline::after(Api::BUDGET)).await;
        if done == records.len() && !world.dice.one_in(4) {
            place = next;
        }
    }
}
