//! How a SAS for one container or blob is signed.

use crate::{
    auth::SasScheme,
    azure::{ServiceKind, Version},
};

/// The `-` is the time of a snapshot.
pub(super) const SAS_SCHEME: SasScheme = SasScheme {
    service: ServiceKind::Blob,
    resource_field: None,
    with_account_key: &[
        (Version::SERVICE_SAS, "sp st se resource si sv"),
        (Version::SAS_SETS_HEADERS, "sp st se resource si sv rscc rscd rsce rscl rsct"),
        (Version::ACCOUNT_SAS, "sp st se resource si sip spr sv rscc rscd rsce rscl rsct"),
        (
            Version::SAS_SIGNS_RESOURCE_KIND,
            "sp st se resource si sip spr sv sr - rscc rscd rsce rscl rsct",
        ),
        (
            Version::ENCRYPTION_SCOPE,
            "sp st se resource si sip spr sv sr - ses rscc rscd rsce rscl rsct",
        ),
    ],
    with_delegation_key: &[
        (
            Version::SAS_SIGNS_RESOURCE_KIND,
            "sp st se resource skoid sktid skt ske sks skv sip spr sv sr - \
             rscc rscd rsce rscl rsct",
        ),
        (
            Version::SAS_SIGNS_OBJECT_IDS,
            "sp st se resource skoid sktid skt ske sks skv saoid suoid scid sip spr sv sr - \
             rscc rscd rsce rscl rsct",
        ),
        (
            Version::ENCRYPTION_SCOPE,
            "sp st se resource skoid sktid skt ske sks skv saoid suoid scid sip spr sv sr - ses \
             rscc rscd rsce rscl rsct",
        ),
        (
            Version::DELEGATION_SAS,
            "sp st se resource skoid sktid skt ske sks skv saoid suoid scid skdutid sduoid \
             sip spr sv sr - ses rscc rscd rsce rscl rsct",
        ),
        (
            Version::SAS_SIGNS_REQUEST,
            "sp st se resource skoid sktid skt ske sks skv saoid suoid scid skdutid sduoid \
             sip spr sv sr - ses headers parameters rscc rscd rsce rscl rsct",
        ),
    ],
};
