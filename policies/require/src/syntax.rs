//! From the text of a requirement to a checked tree, with defines expanded and `not` pushed down.

mod check;
mod comparison;
mod idioms;
mod lexer;
mod literal;
mod parser;

use std::cell::Cell;
use std::ops::Range;
use std::rc::Rc;

use hwpolicy_sdk::{Problem, Value};

pub use check::Check;
pub use lexer::{is_keyword, is_word};
pub use literal::{Literal, Version};
pub use parser::{Scope, check_define, parse};

use crate::lexicon::{Kind, Word};
use crate::truth::{Bounds, Truth};

/// The result of one step of parsing.
///
/// The sandbox checks the bounds of every eight bytes that are moved, so what the parser passes from
/// step to step is boxed: its mistakes here, and the contents of a [`Node`].
type Parsing<T> = Result<T, Box<Problem>>;

/// A mistake in these bytes of the text.
#[cold]
fn mistake(message: impl Into<String>, span: Range<usize>) -> Box<Problem> {
    Box::new(Problem::new(message).at(span))
}

/// A parsed requirement. It borrows from its text, and from the defines that it uses.
pub struct Requirement<'t> {
    pub tree: Node<'t>,
    /// Whether alike devices differ in some word that it uses.
    pub varies: bool,
    /// Its length once defines are expanded.
    pub bytes: usize,
}

/// There is no node for `not`. The parser applies De Morgan's laws, and so only conditions are negated.
pub enum Node<'t> {
    /// An `and`.
    All(Box<Junction<'t>>),
    /// An `or`.
    Any(Box<Junction<'t>>),
    Condition(Box<Condition<'t>>),
}

/// The operands of an `and` or an `or`.
pub struct Junction<'t> {
    pub operands: Vec<Node<'t>>,
    /// Whether a `count` or `linked` is somewhere inside.
    pub has_count: bool,
    /// How many branches evaluation will split it into.
    branches: usize,
}

/// A word alone, such as `fp8`, or compared with something, such as `cc >= 9.0`.
pub struct Condition<'t> {
    pub word: Rc<Word>,
    pub check: Check,
    /// Whether an odd number of `not`s stood over it.
    pub negated: bool,
    /// As typed, without those `not`s.
    pub text: &'t str,
    /// The define that the requirement reached it through.
    pub define: Option<&'t str>,
    /// Whether it caused a skip or an undecided verdict. The report works this out.
    pub blamed: Cell<bool>,
}

impl<'t> Node<'t> {
    /// Whether it is or holds a condition on `count` or `linked`.
    pub fn has_count(&self) -> bool {
        match self {
            Self::All(junction) | Self::Any(junction) => junction.has_count,
            Self::Condition(condition) => condition.is_count(),
        }
    }

    fn branches(&self) -> usize {
        match self {
            Self::All(junction) | Self::Any(junction) => junction.branches,
            Self::Condition(_) => 1,
        }
    }

    /// Every condition inside, from left to right.
    pub fn conditions(&self) -> Vec<&Condition<'t>> {
        let mut conditions = Vec::with_capacity(4);
        self.collect_conditions(&mut conditions);
        conditions
    }

    fn collect_conditions<'n>(&'n self, conditions: &mut Vec<&'n Condition<'t>>) {
        match self {
            Self::All(junction) | Self::Any(junction) => {
                for operand in &junction.operands {
                    operand.collect_conditions(conditions);
                }
            }
            Self::Condition(condition) => conditions.push(condition),
        }
    }
}

impl Condition<'_> {
    /// Whether it is about the set of devices that the other conditions pick, and not about one device.
    pub fn is_count(&self) -> bool {
        matches!(self.word.kind, Kind::Count | Kind::Linked)
    }

    /// Whether the two are about one word. They must be of the same requirement.
    pub fn has_word_of(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.word, &other.word)
    }

    /// Its truth where its word has this value.
    pub fn holds_for(&self, value: &Value) -> Truth {
        self.check.accepts(value).negated_if(self.negated)
    }

    /// Its truth where its word is a size or an integer somewhere in this range.
    pub fn holds_within(&self, range: Bounds) -> Truth {
        if self.word.kind != Kind::Size {
            return self.holds_for_count(range);
        }
        // Sizes are only ordered, so the answer changes at most once between the ends.
        let at_least = self.holds_for(&Value::Size(range.least));
        if at_least == self.holds_for(&Value::Size(range.most)) { at_least } else { Truth::Unknown }
    }

    /// Its truth where its word is a number of devices, or another integer, within these bounds.
    pub fn holds_for_count(&self, count: Bounds) -> Truth {
        self.check.accepts_all(count).negated_if(self.negated)
    }
}
