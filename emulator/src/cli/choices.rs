//! How flags spell the enums of other modules, which know nothing of clap.

use clap::{ValueEnum, builder::PossibleValue};

use crate::{
    accounts::{faults::EffectName, findings::FindingKind},
    client::Encoding,
    disk::Fsync,
};

/// One list gives both the variants and an exhaustive match, so a new variant cannot be missed.
macro_rules! choices {
    ($kind:ty { $($variant:ident => $name:literal $(: $help:literal)?,)+ }) => {
        impl ValueEnum for $kind {
            fn value_variants<'a>() -> &'a [Self] {
                &[$(Self::$variant),+]
            }

            fn to_possible_value(&self) -> Option<PossibleValue> {
                Some(match self {
                    $(Self::$variant => PossibleValue::new($name)$(.help($help))?,)+
                })
            }
        }
    };
}

choices!(Fsync {
    Interval => "interval": "Once a second",
    Always => "always": "Before each write is acknowledged",
});

choices!(Encoding {
    None => "none": "The text is the message",
    Base64 => "base64": "The text is the message in base64",
});

choices!(EffectName {
    Error => "error",
    Delay => "delay",
    Disconnect => "disconnect",
    DropReply => "drop-reply",
    Throttle => "throttle",
    Duplicate => "duplicate",
    Reorder => "reorder",
    ShortPage => "short-page",
});

choices!(FindingKind {
    LeaseOverrun => "lease-overrun",
    StaleReceipt => "stale-receipt",
    PoisonLoop => "poison-loop",
    MixedEncoding => "mixed-encoding",
    Expired => "expired",
    BusyPolling => "busy-polling",
    UnusedFault => "unused-fault",
});
