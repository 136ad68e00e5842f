//! How a SAS for one queue is signed, for the server and its clients alike.

use crate::{
    auth::SasScheme,
    azure::{ServiceKind, Version},
};

pub(crate) const SAS_SCHEME: SasScheme = SasScheme {
    service: ServiceKind::Queue,
    resource_field: None,
    with_account_key: &[
        (Version::SERVICE_SAS, "sp st se resource si sv"),
        (Version::ACCOUNT_SAS, "sp st se resource si sip spr sv"),
    ],
    with_delegation_key: &[(
        Version::DELEGATION_SAS,
        "sp st se resource skoid sktid skt ske sks skv skdutid sduoid sip spr sv",
    )],
};
