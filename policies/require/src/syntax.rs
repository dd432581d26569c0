//! From the text of a requirement to a checked tree, with defines expanded and `not` pushed down.

mod check;
mod lexer;
mod literal;
mod parser;

use std::cell::Cell;
use std::rc::Rc;

pub use check::Check;
pub use lexer::{is_keyword, is_word};
pub use literal::{Literal, Version};
pub use parser::{Names, parse, parse_define};

use crate::lexicon::{Kind, Word};

pub enum Node<'t> {
    /// An `and`.
    All(Junction<'t>),
    /// An `or`.
    Any(Junction<'t>),
    Condition(Condition<'t>),
}

pub struct Junction<'t> {
    pub operands: Vec<Node<'t>>,
    /// Whether a `count` or `linked` is somewhere inside.
    pub has_tally: bool,
}

pub struct Condition<'t> {
    pub word: Rc<Word>,
    pub check: Check,
    /// Whether an odd number of `not`s stood over it.
    pub negated: bool,
    /// As typed, without those `not`s.
    pub text: &'t str,
    /// The define that the requirement reached it through.
    pub define: Option<&'t str>,
    /// Set by the report on the conditions that caused the verdict.
    pub blamed: Cell<bool>,
}

impl<'t> Node<'t> {
    pub fn has_tally(&self) -> bool {
        match self {
            Self::All(junction) | Self::Any(junction) => junction.has_tally,
            Self::Condition(condition) => condition.is_tally(),
        }
    }

    /// Visits the conditions from left to right.
    pub fn each_condition<'n>(&'n self, visit: &mut impl FnMut(&'n Condition<'t>)) {
        match self {
            Self::All(junction) | Self::Any(junction) => {
                junction.operands.iter().for_each(|operand| operand.each_condition(visit));
            }
            Self::Condition(condition) => visit(condition),
        }
    }
}

impl Condition<'_> {
    /// Whether it is about the set of devices that the other conditions pick.
    pub fn is_tally(&self) -> bool {
        matches!(self.word.kind, Kind::Count | Kind::Linked)
    }
}
