//! What a condition asks of its word.

use std::cmp::Ordering;

use hwpolicy_sdk::Value;

use super::Literal;
use crate::truth::{Range, Truth};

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
    pub fn of_value(&self, fact: &Value) -> Truth {
        match (self, fact) {
            (_, Value::Unknown) => Truth::Unknown,
            (Self::Flag, fact) => matches!(fact, Value::Flag(true)).into(),
            (Self::Ordered(operator, value), fact) => {
                value.compared(fact).is_some_and(|order| operator.accepts(order)).into()
            }
            (Self::Among { values, inverted }, fact) => {
                (values.iter().any(|value| value.compared(fact) == Some(Ordering::Equal))
                    != *inverted)
                    .into()
            }
        }
    }

    /// True or false only if it is so over the whole range.
    pub fn of_range(&self, range: Range) -> Truth {
        let at =
            |number: u64| self.of_value(&Value::Integer(number.try_into().unwrap_or(i64::MAX)));
        let least = at(range.least);
        let steady = match self {
            _ if range.least == range.most => true,
            // The answer can change only at a listed value, or just after one.
            Self::Among { values, .. } => {
                let listed = values.iter().filter_map(|value| match value {
                    Literal::Integer(number) => Some(u64::from(*number)),
                    _ => None,
                });
                let turns = listed.flat_map(|number| [number, number + 1]);
                turns
                    .filter(|turn| (range.least..=range.most).contains(turn))
                    .all(|turn| at(turn) == least)
            }
            _ => at(range.most) == least,
        };
        if steady { least } else { Truth::Unknown }
    }
}
