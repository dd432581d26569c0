//! Three-valued logic, and numbers that are only known to lie in a range.

use std::fmt;

/// Ordered so that `and` is the minimum and `or` the maximum.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Truth {
    False,
    Unknown,
    True,
}

impl Truth {
    pub fn negated_if(self, negated: bool) -> Self {
        match self {
            Self::False if negated => Self::True,
            Self::True if negated => Self::False,
            same => same,
        }
    }

    pub fn known(self) -> Option<bool> {
        (self != Self::Unknown).then_some(self == Self::True)
    }
}

impl From<bool> for Truth {
    fn from(holds: bool) -> Self {
        if holds { Self::True } else { Self::False }
    }
}

/// Both ends are included.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Range {
    pub least: u64,
    pub most: u64,
}

impl Range {
    pub fn between(least: usize, most: usize) -> Self {
        Self { least: least as u64, most: most as u64 }
    }

    pub fn unbounded_if(self, unbounded: bool) -> Self {
        if unbounded { Self { most: u64::MAX, ..self } } else { self }
    }
}

impl fmt::Display for Range {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.most {
            most if most == self.least => write!(out, "{most}"),
            u64::MAX => write!(out, "{} or more", self.least),
            most => write!(out, "{} to {most}", self.least),
        }
    }
}
