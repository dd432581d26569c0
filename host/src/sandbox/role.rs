//! The jobs that a policy can take on.

/// One of the WIT's exported interfaces.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    Describe,
    Admit,
    Decide,
    Name,
    Mark,
    Plan,
}

impl Role {
    const ALL: [Self; 6] =
        [Self::Describe, Self::Admit, Self::Decide, Self::Name, Self::Mark, Self::Plan];

    pub(super) fn named(interface: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|role| role.name() == interface)
    }

    /// The functions of its WIT interface.
    pub(super) fn functions(self) -> &'static [&'static str] {
        match self {
            Self::Describe => &["vocabulary", "describe", "resolve", "catalogue"],
            Self::Admit => &["admit"],
            Self::Decide => &["decide"],
            Self::Name => &["name"],
            Self::Mark => &["mark"],
            Self::Plan => &["plan"],
        }
    }

    /// The name of its WIT interface.
    pub fn name(self) -> &'static str {
        match self {
            Self::Describe => "describe",
            Self::Admit => "admit",
            Self::Decide => "decide",
            Self::Name => "name",
            Self::Mark => "mark",
            Self::Plan => "plan",
        }
    }
}
