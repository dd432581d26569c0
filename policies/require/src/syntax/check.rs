//! What a condition asks of its word.

use std::cmp::Ordering;
use std::collections::BTreeSet;

use hwpolicy_sdk::Value;

use super::Literal;
use crate::truth::{Bounds, Truth};

#[derive(Clone, Copy, PartialEq)]
pub enum Operator {
    Equal,
    Unequal,
    AtLeast,
    Above,
    AtMost,
    Below,
}

impl Operator {
    /// Whether it is one of `>=`, `>`, `<=` and `<`.
    pub fn is_ordering(self) -> bool {
        !matches!(self, Self::Equal | Self::Unequal)
    }

    fn accepts(self, order: Ordering) -> bool {
        match self {
            Self::Equal => order.is_eq(),
            Self::Unequal => order.is_ne(),
            Self::AtLeast => order.is_ge(),
            Self::Above => order.is_gt(),
            Self::AtMost => order.is_le(),
            Self::Below => order.is_lt(),
        }
    }
}

pub enum Check {
    /// A bare word.
    Flag,
    /// `>=`, `>`, `<=` or `<`.
    Ordered(Operator, Literal),
    /// `==` and `in`, or their negations `!=` and `not in`.
    Among { values: Vec<Literal>, inverted: bool },
}

impl Check {
    /// What does not apply is false, and what is not known is unknown.
    pub fn accepts(&self, fact: &Value) -> Truth {
        if matches!(fact, Value::Unknown) {
            return Truth::Unknown;
        }
        let holds = match self {
            Self::Flag => matches!(fact, Value::Flag(true)),
            Self::Ordered(operator, literal) => match literal.order_of(fact) {
                Some(order) => operator.accepts(order),
                None => false,
            },
            Self::Among { values, inverted } => {
                let is_listed =
                    values.iter().any(|literal| literal.order_of(fact) == Some(Ordering::Equal));
                is_listed != *inverted
            }
        };
        holds.into()
    }

    /// True or false if it is so for every number within the bounds, and otherwise unknown.
    pub fn accepts_all(&self, bounds: Bounds) -> Truth {
        let at_least = self.accepts_number(bounds.least);
        if bounds.least == bounds.most {
            return at_least;
        }
        let Self::Among { values, .. } = self else {
            // An ordering changes its answer only once, so it is enough to try both ends.
            let at_most = self.accepts_number(bounds.most);
            return if at_most == at_least { at_least } else { Truth::Unknown };
        };
        let mut listed = BTreeSet::new();
        for value in values {
            if let Literal::Integer(number) = *value
                && bounds.contains(number.into())
            {
                listed.insert(number);
            }
        }
        // The answer is the same throughout if the list has none of the numbers, or all of them.
        // Both ends are included, and adding one to `most` could overflow.
        let has_all = listed.len() as u64 > bounds.most - bounds.least;
        if listed.is_empty() || has_all { at_least } else { Truth::Unknown }
    }

    /// How many values a fact is compared with.
    pub fn value_count(&self) -> usize {
        match self {
            Self::Flag | Self::Ordered(..) => 1,
            Self::Among { values, .. } => values.len(),
        }
    }

    fn accepts_number(&self, number: u64) -> Truth {
        self.accepts(&Value::Integer(number.try_into().unwrap_or(i64::MAX)))
    }
}
