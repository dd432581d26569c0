//! Recursive descent over the grammar. Every mistake is found here, whatever the machine.
//!
//! ```text
//! expression = unary { "and" unary } | unary { "or" unary }
//! unary      = "not" unary | "(" expression ")" | DEFINE | condition
//! condition  = FLAG | FACT comparison
//! ```
//!
//! Each method takes `negated`, which says whether an odd number of `not`s stands over its text.

use std::cell::Cell;
use std::ops::Range;

use hwpolicy_sdk::{Machine, Problem};

use super::lexer::{Lexer, Token};
use super::{Check, Condition, Junction, Node, Parsing, Requirement, comparison, idioms, mistake};
use crate::defines::{Define, Defines};
use crate::lexicon::{Kind, Lexicon};

const MAX_NESTING: usize = 64;
const MAX_CONDITIONS: usize = 4096;
const MAX_BRANCHES: usize = 256;
/// Of all the text that is read, with a define counted each time that it is used.
const MAX_EXPANDED_BYTES: usize = 1 << 20;

/// Where words are looked up.
pub struct Scope<'a> {
    pub machine: &'a Machine,
    pub lexicon: &'a Lexicon,
    pub defines: &'a Defines,
}

pub fn parse<'t>(text: &'t str, scope: &Scope<'t>) -> Result<Requirement<'t>, Problem> {
    parse_strictly(text, scope)
        .map_err(|problem| idioms::explain(text, &problem, scope).unwrap_or(*problem))
}

/// As [`parse`], with no advice on idioms.
pub fn parse_strictly<'t>(text: &'t str, scope: &Scope<'t>) -> Parsing<Requirement<'t>> {
    let mut parser = Parser::new(scope);
    let tree = parser.whole_text(text, false)?;
    Ok(Requirement { tree, varies: parser.varies, bytes: parser.bytes_read })
}

/// Checks a define as if a requirement had used it, and gives its length in bytes once expanded.
pub fn check_define<'t>(define: &'t Define, scope: &Scope<'t>) -> Result<usize, Problem> {
    let mut parser = Parser::new(scope);
    parser.expand(define, false).map_err(|problem| *problem)?;
    Ok(parser.bytes_read)
}

struct Parser<'t, 's> {
    scope: &'s Scope<'t>,
    /// How many `not`s, parentheses and defines the parser is inside.
    nesting: usize,
    conditions_read: usize,
    bytes_read: usize,
    /// The names of the defines being expanded, outermost first.
    open_defines: Vec<&'t str>,
    /// Whether alike devices differ in some word that was read.
    varies: bool,
}

impl<'t, 's> Parser<'t, 's> {
    fn new(scope: &'s Scope<'t>) -> Self {
        scope.lexicon.trim();
        Self {
            scope,
            nesting: 0,
            conditions_read: 0,
            bytes_read: 0,
            open_defines: Vec::new(),
            varies: false,
        }
    }

    /// Parses a requirement or the text of a define, to its end.
    fn whole_text(&mut self, text: &'t str, negated: bool) -> Parsing<Node<'t>> {
        self.bytes_read += text.len();
        if self.bytes_read > MAX_EXPANDED_BYTES {
            let message = "the requirement is longer than 1 MiB once defines are expanded";
            return Err(Problem::new(message).into());
        }
        let mut lexer = Lexer::new(text)?;
        if lexer.token == Token::End {
            let message = "the requirement is empty; write one such as `cuda and count >= 2`";
            return Err(mistake(message, 0..0));
        }
        let parsed = self.expression(&mut lexer, negated)?;
        match lexer.token {
            Token::End => Ok(parsed),
            Token::ClosingParenthesis => Err(mistake("this `)` closes nothing", lexer.span)),
            _ => Err(lexer.expected("`and` or `or`")),
        }
    }

    fn expression(&mut self, lexer: &mut Lexer<'t>, negated: bool) -> Parsing<Node<'t>> {
        let start = lexer.span.start;
        let first = self.unary(lexer, negated)?;
        let joiner = lexer.token;
        if !matches!(joiner, Token::And | Token::Or) {
            return Ok(first);
        }
        // Under a `not`, `and` and `or` change places.
        let is_all = (joiner == Token::And) != negated;
        let mut branches = first.branches();
        let mut operands = Vec::with_capacity(4);
        operands.push(first);
        while lexer.take(joiner)? {
            let next = self.unary(lexer, negated)?;
            if is_all {
                branches = branches.saturating_mul(next.branches());
            } else {
                branches += next.branches();
            }
            operands.push(next);
        }
        if matches!(lexer.token, Token::And | Token::Or) {
            let message =
                "mixing `and` with `or` needs parentheses: `(a and b) or c`, or `a and (b or c)`";
            return Err(mistake(message, lexer.span.clone()));
        }

        let has_count = operands.iter().any(Node::has_count);
        if !has_count {
            // It is one filter, and is never split.
            branches = 1;
        }
        if branches > MAX_BRANCHES {
            let message = format!(
                "more than {MAX_BRANCHES} branches; use fewer `or`s around `count` and `linked`"
            );
            return Err(mistake(message, start..lexer.previous_end));
        }
        let junction = Box::new(Junction { operands, has_count, branches });
        Ok(if is_all { Node::All(junction) } else { Node::Any(junction) })
    }

    fn unary(&mut self, lexer: &mut Lexer<'t>, negated: bool) -> Parsing<Node<'t>> {
        match lexer.token {
            Token::Not => self.negation(lexer, negated),
            Token::OpeningParenthesis => self.parenthesised(lexer, negated),
            Token::Word => {
                let typed = lexer.typed();
                match self.scope.defines.find(typed) {
                    Some(define) => self.use_of_define(lexer, typed, define, negated),
                    None => self.condition(lexer, typed, negated),
                }
            }
            _ => Err(lexer.expected("a condition such as `cuda` or `count >= 2`")),
        }
    }

    fn negation(&mut self, lexer: &mut Lexer<'t>, negated: bool) -> Parsing<Node<'t>> {
        self.go_deeper(lexer.span.clone())?;
        lexer.advance()?;
        let operand = self.unary(lexer, !negated)?;
        self.nesting -= 1;
        Ok(operand)
    }

    fn parenthesised(&mut self, lexer: &mut Lexer<'t>, negated: bool) -> Parsing<Node<'t>> {
        let opening = lexer.span.clone();
        self.go_deeper(opening.clone())?;
        lexer.advance()?;
        let inner = self.expression(lexer, negated)?;
        match lexer.token {
            Token::ClosingParenthesis => lexer.advance()?,
            Token::End => return Err(mistake("this `(` is never closed", opening)),
            _ => return Err(lexer.expected("`and`, `or` or `)`")),
        }
        self.nesting -= 1;
        Ok(inner)
    }

    fn use_of_define(
        &mut self,
        lexer: &mut Lexer<'t>,
        typed: &str,
        define: &'t Define,
        negated: bool,
    ) -> Parsing<Node<'t>> {
        let span = lexer.span.clone();
        lexer.advance()?;
        comparison::expect_none(lexer, typed)?;
        self.go_deeper(span)?;
        let expanded = self.expand(define, negated)?;
        self.nesting -= 1;
        Ok(expanded)
    }

    /// Counts one more level of nesting, which starts at `span`. The caller counts it off again,
    /// unless a mistake has ended the parse.
    fn go_deeper(&mut self, span: Range<usize>) -> Parsing<()> {
        if self.nesting == MAX_NESTING {
            return Err(mistake(format!("nested more than {MAX_NESTING} deep"), span));
        }
        self.nesting += 1;
        Ok(())
    }

    /// Parses a define's text. A mistake in it points into the configuration.
    fn expand(&mut self, define: &'t Define, negated: bool) -> Parsing<Node<'t>> {
        let is_circular = self.open_defines.contains(&define.name.as_str());
        self.open_defines.push(&define.name);
        let parsed = if is_circular {
            let circle = self.open_defines.join(" -> ");
            Err(Problem::new(format!("the define is circular: {circle}")).into())
        } else {
            self.whole_text(&define.text, negated)
        };
        self.open_defines.pop();
        parsed.map_err(|problem| problem.in_text(&define.text).in_setting(&define.setting()).into())
    }

    fn condition(
        &mut self,
        lexer: &mut Lexer<'t>,
        typed: &str,
        negated: bool,
    ) -> Parsing<Node<'t>> {
        let span = lexer.span.clone();
        self.conditions_read += 1;
        if self.conditions_read > MAX_CONDITIONS {
            let message = "more than 4,096 conditions once defines are expanded";
            return Err(mistake(message, span));
        }
        let word = match self.scope.lexicon.word(self.scope, typed) {
            Ok(word) => word,
            Err(problem) => return Err(problem.at(span).into()),
        };
        self.varies |= word.varies;
        lexer.advance()?;
        let check = if word.kind == Kind::Flag {
            comparison::expect_none(lexer, typed)?;
            Check::Flag
        } else {
            comparison::parse(lexer, &word)?
        };
        let condition = Condition {
            word,
            check,
            negated,
            text: lexer.slice(span.start..lexer.previous_end),
            define: self.open_defines.first().copied(),
            blamed: Cell::new(false),
        };
        Ok(Node::Condition(Box::new(condition)))
    }
}
