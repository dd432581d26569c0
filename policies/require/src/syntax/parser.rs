//! Recursive descent over the grammar. Every mistake is found here, whatever the machine.

use std::cell::Cell;
use std::ops::Range;

use hwpolicy_sdk::{Machine, Problem};

use super::check::Operator;
use super::lexer::{Lexer, Token};
use super::{Check, Condition, Junction, Literal, Node, Version};
use crate::defines::{Define, Defines};
use crate::lexicon::{Kind, Lexicon, Word};

const MAX_NESTING: usize = 64;
const MAX_CONDITIONS: usize = 4096;
const MAX_BRANCHES: usize = 256;
/// Of all the text that is read, with a define counted each time that it is used.
const MAX_EXPANDED_BYTES: usize = 1 << 20;

/// Where words are looked up.
pub struct Names<'a> {
    pub machine: &'a Machine,
    pub lexicon: &'a Lexicon,
    pub defines: &'a Defines,
}

pub fn parse<'t>(text: &'t str, names: &Names<'t>) -> Result<Node<'t>, Problem> {
    Parser::new(names).whole(text, false).map(|parsed| parsed.node)
}

/// Checks a define as if a requirement had used it.
pub fn parse_define<'t>(define: &'t Define, names: &Names<'t>) -> Result<(), Problem> {
    Parser::new(names).expand(define, false).map(drop)
}

struct Parsed<'t> {
    node: Node<'t>,
    branches: usize,
}

struct Parser<'t, 'n> {
    names: &'n Names<'t>,
    nesting: usize,
    conditions: usize,
    bytes: usize,
    /// The defines being expanded, outermost first.
    open: Vec<&'t str>,
}

impl<'t, 'n> Parser<'t, 'n> {
    fn new(names: &'n Names<'t>) -> Self {
        Self { names, nesting: 0, conditions: 0, bytes: 0, open: Vec::new() }
    }

    fn whole(&mut self, text: &'t str, negated: bool) -> Result<Parsed<'t>, Problem> {
        self.bytes += text.len();
        if self.bytes > MAX_EXPANDED_BYTES {
            return Err(Problem::new(
                "the requirement is longer than 1 MiB once defines are expanded",
            ));
        }
        let mut lexer = Lexer::new(text)?;
        if lexer.token == Token::End {
            return Err(Problem::new(
                "the requirement is empty; write one such as `cuda and count >= 2`",
            )
            .at(0..0));
        }
        let parsed = self.expression(&mut lexer, negated)?;
        match lexer.token {
            Token::End => Ok(parsed),
            Token::Mark(b')') => Err(Problem::new("this `)` closes nothing").at(lexer.span)),
            _ => Err(lexer.expected("`and` or `or`")),
        }
    }

    fn expression(&mut self, lexer: &mut Lexer<'t>, negated: bool) -> Result<Parsed<'t>, Problem> {
        let start = lexer.span.start;
        let first = self.unary(lexer, negated)?;
        let joiner = lexer.token;
        if !matches!(joiner, Token::And | Token::Or) {
            return Ok(first);
        }
        let is_all = (joiner == Token::And) != negated;
        let mut branches = first.branches;
        let mut operands = Vec::with_capacity(4);
        operands.push(first.node);
        while lexer.take(joiner)? {
            let next = self.unary(lexer, negated)?;
            branches = if is_all {
                branches.saturating_mul(next.branches)
            } else {
                branches + next.branches
            };
            operands.push(next.node);
        }
        if matches!(lexer.token, Token::And | Token::Or) {
            let message =
                "mixing `and` with `or` needs parentheses: `(a and b) or c`, or `a and (b or c)`";
            return Err(Problem::new(message).at(lexer.span.clone()));
        }
        let junction = Junction { has_tally: operands.iter().any(Node::has_tally), operands };
        let branches = if junction.has_tally { branches } else { 1 };
        if branches > MAX_BRANCHES {
            let message = format!(
                "more than {MAX_BRANCHES} branches; use fewer `or`s around `count` and `linked`"
            );
            return Err(Problem::new(message).at(start..lexer.previous_end));
        }
        Ok(Parsed {
            node: if is_all { Node::All(junction) } else { Node::Any(junction) },
            branches,
        })
    }

    fn unary(&mut self, lexer: &mut Lexer<'t>, negated: bool) -> Result<Parsed<'t>, Problem> {
        let span = lexer.span.clone();
        match lexer.token {
            Token::Not => self.nested(span, |parser| {
                lexer.advance()?;
                parser.unary(lexer, !negated)
            }),
            Token::Mark(b'(') => self.nested(span.clone(), |parser| {
                lexer.advance()?;
                let inner = parser.expression(lexer, negated)?;
                match lexer.token {
                    Token::Mark(b')') => lexer.advance().map(|()| inner),
                    Token::End => Err(Problem::new("this `(` is never closed").at(span)),
                    _ => Err(lexer.expected("`and`, `or` or `)`")),
                }
            }),
            Token::Word(text) => match self.names.defines.find(text) {
                Some(define) => {
                    lexer.advance()?;
                    refuse_comparison(lexer, text)?;
                    self.nested(span, |parser| parser.expand(define, negated))
                }
                None => self.condition(lexer, text, negated),
            },
            _ => Err(lexer.expected("a condition such as `cuda` or `count >= 2`")),
        }
    }

    fn nested(
        &mut self,
        span: Range<usize>,
        inner: impl FnOnce(&mut Self) -> Result<Parsed<'t>, Problem>,
    ) -> Result<Parsed<'t>, Problem> {
        if self.nesting == MAX_NESTING {
            return Err(Problem::new(format!("nested more than {MAX_NESTING} deep")).at(span));
        }
        self.nesting += 1;
        let parsed = inner(self);
        self.nesting -= 1;
        parsed
    }

    fn expand(&mut self, define: &'t Define, negated: bool) -> Result<Parsed<'t>, Problem> {
        let is_circular = self.open.contains(&define.name.as_str());
        self.open.push(&define.name);
        let parsed = if is_circular {
            Err(Problem::new(format!("the define is circular: {}", self.open.join(" -> "))))
        } else {
            self.whole(&define.text, negated)
        };
        self.open.pop();
        parsed.map_err(|problem| problem.in_text(&define.text).in_setting(&define.setting()))
    }

    fn condition(
        &mut self,
        lexer: &mut Lexer<'t>,
        typed: &str,
        negated: bool,
    ) -> Result<Parsed<'t>, Problem> {
        let span = lexer.span.clone();
        self.conditions += 1;
        if self.conditions > MAX_CONDITIONS {
            return Err(
                Problem::new("more than 4,096 conditions once defines are expanded").at(span)
            );
        }
        let word = self
            .names
            .lexicon
            .word(self.names, typed)
            .map_err(|problem| problem.at(span.clone()))?;
        lexer.advance()?;
        let check = match word.kind {
            Kind::Flag => refuse_comparison(lexer, typed).map(|()| Check::Flag)?,
            _ => comparison(lexer, &word)?,
        };
        let text = lexer.slice(span.start..lexer.previous_end);
        let define = self.open.first().copied();
        let condition = Condition { word, check, negated, text, define, blamed: Cell::new(false) };
        Ok(Parsed { node: Node::Condition(condition), branches: 1 })
    }
}

fn refuse_comparison(lexer: &Lexer<'_>, word: &str) -> Result<(), Problem> {
    if !matches!(lexer.token, Token::Operator(_) | Token::In) {
        return Ok(());
    }
    let message = format!(
        "`{word}` holds or does not, and cannot be compared; write it alone, or compare a fact such as `count`, `cc` or `sw.cuda`"
    );
    Err(Problem::new(message).at(lexer.span.clone()))
}

fn comparison(lexer: &mut Lexer<'_>, word: &Word) -> Result<Check, Problem> {
    let start = lexer.span.start;
    let check = match lexer.token {
        Token::Operator(operator) => {
            lexer.advance()?;
            let value = value(lexer, word, operator.is_ordering())?;
            if operator.is_ordering() {
                return Ok(Check::Ordered(operator, value));
            }
            Check::Among { values: vec![value], inverted: operator == Operator::Unequal }
        }
        Token::Not | Token::In => {
            let inverted = lexer.take(Token::Not)?;
            Check::Among { values: list(lexer, word)?, inverted }
        }
        _ => {
            return Err(lexer.expected(&format!(
                "a comparison such as `{} >= {}`",
                word.spelling,
                word.example()
            )));
        }
    };
    if word.kind == Kind::Size {
        let message = format!(
            "sizes vary with the driver and are rarely equal; write `{} >= …`",
            word.spelling
        );
        return Err(Problem::new(message).at(start..lexer.previous_end));
    }
    Ok(check)
}

fn list(lexer: &mut Lexer<'_>, word: &Word) -> Result<Vec<Literal>, Problem> {
    if !(lexer.take(Token::In)? && lexer.take(Token::Mark(b'['))?) {
        return Err(lexer.expected(&format!("a list such as `in [{}]`", word.example())));
    }
    let mut values = vec![value(lexer, word, false)?];
    while lexer.take(Token::Mark(b','))? {
        values.push(value(lexer, word, false)?);
    }
    if lexer.take(Token::Mark(b']'))? { Ok(values) } else { Err(lexer.expected("`,` or `]`")) }
}

fn value(lexer: &mut Lexer<'_>, word: &Word, is_ordering: bool) -> Result<Literal, Problem> {
    let Token::Word(text) = lexer.token else {
        return Err(lexer.expected(&format!("a value such as {}", word.example())));
    };
    let start = lexer.span.start;
    lexer.advance()?;
    let literal = match word.kind {
        Kind::Size => {
            if matches!(lexer.token, Token::Word(_)) && text.ends_with(|c: char| c.is_ascii_digit())
            {
                lexer.advance()?;
            }
            Literal::size(lexer.slice(start..lexer.previous_end))
        }
        Kind::Version | Kind::MajorMinor => version(text, word, is_ordering).map(Literal::Version),
        _ => Literal::integer(text),
    };
    literal.map_err(|message| Problem::new(message).at(start..lexer.previous_end))
}

/// No major version is this high, so such a number is a major and a minor run together.
const RUN_TOGETHER: u32 = 30;

fn version(text: &str, word: &Word, is_ordering: bool) -> Result<Version, String> {
    let version = Version::parse(text)?;
    if version.is_family && is_ordering {
        let number = text.trim_end_matches(['x', 'X']);
        return Err(format!(
            "`{text}` is a family, for `==`, `!=` and `in` only; write `{number}0` for its first version"
        ));
    }
    match (word.kind, version.parts()) {
        (Kind::MajorMinor, [number, ..]) if *number >= RUN_TOGETHER => Err(format!(
            "`{}` is written with a dot: write {}.{}, not {text}",
            word.spelling,
            number / 10,
            number % 10
        )),
        (Kind::MajorMinor, [major]) if !is_ordering && !version.is_family => Err(format!(
            "`{major}` is ambiguous: write {major}.0 for that version alone, or {major}.x for the family"
        )),
        _ => Ok(version),
    }
}
