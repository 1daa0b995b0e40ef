//! AWS's partitions: groups of Regions with ARNs and domains of their own.

#[derive(Clone, Copy)]
pub struct Partition {
    /// As in an ARN.
    pub name: &'static str,
    pub domain: &'static str,
    pub dual_stack_domain: &'static str,
}

/// By the start of a Region's name.
const PARTITIONS: [(&str, Partition); 7] = [
    ("cn-", Partition::new("aws-cn", "amazonaws.com.cn", "api.amazonwebservices.com.cn")),
    ("us-gov-", Partition::new("aws-us-gov", "amazonaws.com", "api.aws")),
    ("eusc-", Partition::new("aws-eusc", "amazonaws.eu", "api.amazonwebservices.eu")),
    ("us-iso-", Partition::new("aws-iso", "c2s.ic.gov", "api.aws.ic.gov")),
    ("us-isob-", Partition::new("aws-iso-b", "sc2s.sgov.gov", "api.aws.scloud")),
    ("eu-isoe-", Partition::new("aws-iso-e", "cloud.adc-e.uk", "api.cloud-aws.adc-e.uk")),
    ("us-isof-", Partition::new("aws-iso-f", "csp.hci.ic.gov", "api.aws.hci.ic.gov")),
];
const COMMERCIAL: Partition = Partition::new("aws", "amazonaws.com", "api.aws");

impl Partition {
    const fn new(name: &'static str, domain: &'static str, dual_stack: &'static str) -> Self {
        Self { name, domain, dual_stack_domain: dual_stack }
    }

    pub fn of(region: &str) -> Self {
        let found = PARTITIONS.into_iter().find(|(start, _)| region.starts_with(start));
        found.map_or(COMMERCIAL, |(_, partition)| partition)
    }
}
