//! How a SAS for one table is signed.

use crate::{
    auth::SasScheme,
    azure::{ServiceKind, Version},
};

pub(super) const SAS_SCHEME: SasScheme = SasScheme {
    service: ServiceKind::Table,
    resource_field: Some("tn"),
    with_account_key: &[
        (Version::SERVICE_SAS, "sp st se resource si sv spk srk epk erk"),
        (Version::ACCOUNT_SAS, "sp st se resource si sip spr sv spk srk epk erk"),
    ],
    with_delegation_key: &[],
};
