//! Three-valued logic, and numbers that are only known to lie between two bounds.

use std::fmt;

/// Ordered so that `and` is the minimum and `or` the maximum.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Truth {
    False,
    Unknown,
    True,
}

impl Truth {
    pub fn and(self, other: Self) -> Self {
        self.min(other)
    }

    pub fn or(self, other: Self) -> Self {
        self.max(other)
    }

    pub fn negated_if(self, negated: bool) -> Self {
        match self {
            Self::False if negated => Self::True,
            Self::True if negated => Self::False,
            same => same,
        }
    }

    /// `None` if it is unknown.
    pub fn known(self) -> Option<bool> {
        match self {
            Self::False => Some(false),
            Self::Unknown => None,
            Self::True => Some(true),
        }
    }
}

impl From<bool> for Truth {
    fn from(holds: bool) -> Self {
        if holds { Self::True } else { Self::False }
    }
}

/// What is known of a number of devices, or of a figure. Both ends are included.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bounds {
    pub least: u64,
    pub most: u64,
}

/// The `most` of a number that has no upper bound.
const UNBOUNDED: u64 = u64::MAX;

impl Bounds {
    pub fn exactly(number: usize) -> Self {
        Self::between(number, number)
    }

    pub fn between(least: usize, most: usize) -> Self {
        Self { least: least as u64, most: most as u64 }
    }

    pub fn unbounded_if(self, unbounded: bool) -> Self {
        if unbounded { Self { most: UNBOUNDED, ..self } } else { self }
    }

    pub fn is_unbounded(self) -> bool {
        self.most == UNBOUNDED
    }

    pub fn contains(self, number: u64) -> bool {
        (self.least..=self.most).contains(&number)
    }
}

impl fmt::Display for Bounds {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { least, most } = self;
        if least == most {
            write!(out, "{least}")
        } else if self.is_unbounded() {
            write!(out, "{least} or more")
        } else {
            write!(out, "{least} to {most}")
        }
    }
}
