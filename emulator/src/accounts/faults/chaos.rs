//! What Azure is allowed to do to any program, at rates that a correct one survives.

use std::{
    collections::HashMap,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
};

use fastrand::Rng;
use parking_lot::Mutex;

use super::{Effect, EffectName, ServiceEffect};
use crate::azure::{Code, Operation};

/// Each effect, with the share of the requests that it can act on that it does act on.
const SHARES: [(EffectName, f64); 5] = [
    (EffectName::Duplicate, 0.05),
    (EffectName::Reorder, 0.10),
    (EffectName::Error, 0.03),
    (EffectName::DropReply, 0.03),
    (EffectName::ShortPage, 0.20),
];
/// The calls of an operation that succeed after one has failed, so that an SDK's retries get through.
const RESPITE: u8 = 3;

/// The part that a server's accounts share.
pub(crate) struct Chaos {
    pub(crate) seed: u64,
    seeds: Mutex<Rng>,
    /// How often each of [`SHARES`] has fired.
    tally: [AtomicU64; 5],
}

impl Chaos {
    pub(super) fn new(seed: u64) -> Self {
        Self { seed, seeds: Rng::with_seed(seed).into(), tally: Default::default() }
    }

    /// Other choices for each account and each reset, or all short tests would meet the same faults.
    pub(super) fn next_dice(&self) -> Dice {
        Dice { seed: self.seeds.lock().u64(..), streams: HashMap::new() }
    }

    /// Duplicates, reorderings, 503s, lost replies and short pages so far.
    pub(crate) fn tally(&self) -> [u64; 5] {
        self.tally.each_ref().map(|count| count.load(Relaxed))
    }
}

/// One account's choices.
pub(super) struct Dice {
    seed: u64,
    /// One for each operation, so that how often a program polls does not change what else happens.
    streams: HashMap<Operation, Stream>,
}

struct Stream {
    random: Rng,
    respite: u8,
}

impl Dice {
    pub(super) fn throw(
        &mut self,
        chaos: &Chaos,
        operation: Operation,
        would_show: impl Fn(EffectName) -> bool,
    ) -> Option<(EffectName, Effect)> {
        let is_receive = operation == Operation::GetMessages;
        // Browsers do not retry a preflight request.
        if operation == Operation::Preflight || is_receive && !would_show(EffectName::Duplicate) {
            return None;
        }
        let Stream { random, respite } = self.streams.entry(operation).or_insert_with(|| Stream {
            random: Rng::with_seed(self.seed ^ Rng::with_seed(operation as u64).u64(..)),
            respite: 0,
        });
        let (mut point, seed) = (random.f64(), random.u64(..));
        let may_fail = *respite == 0;
        *respite = respite.saturating_sub(1);
        let index = SHARES.iter().position(|(_, share)| {
            point -= share;
            point < 0.0
        })?;
        let name = SHARES[index].0;
        // The other replies hold a pop receipt, whose loss would stall a test for a whole lease, or
        // are to calls that SDKs cannot repeat without an error.
        let can_lose_reply = matches!(operation, Operation::PutMessage | Operation::DeleteMessage);
        let effect = match name {
            EffectName::Duplicate if is_receive => Effect::InService(ServiceEffect::Duplicate),
            EffectName::Reorder if is_receive && would_show(name) => {
                Effect::InService(ServiceEffect::Reorder { seed })
            }
            EffectName::ShortPage if would_show(name) => {
                Effect::InService(ServiceEffect::ShortPage { seed })
            }
            EffectName::Error if may_fail => Effect::Fail(Code::ServerBusy),
            EffectName::DropReply if may_fail && can_lose_reply => Effect::DropReply,
            _ => return None,
        };
        if effect.hinders() {
            *respite = RESPITE;
        }
        chaos.tally[index].fetch_add(1, Relaxed);
        Some((name, effect))
    }
}
