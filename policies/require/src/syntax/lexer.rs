//! The tokens of a requirement.

use std::ops::Range;

use hwpolicy_sdk::Problem;

use super::check::Operator;

#[derive(Clone, Copy, PartialEq)]
pub enum Token<'t> {
    /// A word, a fact or a value.
    Word(&'t str),
    And,
    Or,
    Not,
    In,
    Operator(Operator),
    /// A bracket or a comma.
    Mark(u8),
    End,
}

pub struct Lexer<'t> {
    pub text: &'t str,
    pub token: Token<'t>,
    pub span: Range<usize>,
    /// Where the token before this one ended.
    pub previous_end: usize,
}

impl<'t> Lexer<'t> {
    pub fn new(text: &'t str) -> Result<Self, Problem> {
        let mut lexer = Self { text, token: Token::End, span: 0..0, previous_end: 0 };
        lexer.advance()?;
        Ok(lexer)
    }

    pub fn advance(&mut self) -> Result<(), Problem> {
        self.previous_end = self.span.end;
        let mut rest = self.text.as_bytes().get(self.span.end..).unwrap_or_default();
        // Nearly all white space is one plain space, and decoding it costs more than the rest.
        rest = rest.strip_prefix(b" ").unwrap_or(rest);
        if rest.first().is_some_and(|byte| !byte.is_ascii_graphic()) {
            rest = self.slice(self.span.end..self.text.len()).trim_start().as_bytes();
        }
        let start = self.text.len() - rest.len();
        let (token, length) = match rest {
            [] => (Token::End, 0),
            [byte, ..] if is_word_byte(*byte) => {
                let length =
                    rest.iter().position(|&byte| !is_word_byte(byte)).unwrap_or(rest.len());
                (classify(self.slice(start..start + length)), length)
            }
            [mark @ (b'(' | b')' | b'[' | b']' | b','), ..] => (Token::Mark(*mark), 1),
            [b'=', b'=', ..] => (Token::Operator(Operator::Equal), 2),
            [b'!', b'=', ..] => (Token::Operator(Operator::Unequal), 2),
            [b'>', b'=', ..] => (Token::Operator(Operator::AtLeast), 2),
            [b'<', b'=', ..] => (Token::Operator(Operator::AtMost), 2),
            [b'>', ..] => (Token::Operator(Operator::Above), 1),
            [b'<', ..] => (Token::Operator(Operator::Below), 1),
            _ => return Err(stray(self.slice(start..self.text.len()), start)),
        };
        self.token = token;
        self.span = start..start + length;
        Ok(())
    }

    /// Steps over the token if it is this one.
    #[inline(always)]
    pub fn take(&mut self, token: Token<'_>) -> Result<bool, Problem> {
        let found = self.token == token;
        if found {
            self.advance()?;
        }
        Ok(found)
    }

    pub fn slice(&self, span: Range<usize>) -> &'t str {
        self.text.get(span).unwrap_or_default()
    }

    /// A mistake at the current token.
    pub fn expected(&self, what: &str) -> Problem {
        let message = match self.token {
            Token::End => format!("expected {what}, but the requirement ends here"),
            _ => format!("expected {what}, but found `{:.40}`", self.slice(self.span.clone())),
        };
        Problem::new(message).at(self.span.clone())
    }
}

/// A table, since each branch in a guest also pays for counting fuel.
#[expect(clippy::indexing_slicing, reason = "a byte is below 256")]
fn is_word_byte(byte: u8) -> bool {
    static TABLE: [bool; 256] = {
        let (mut table, mut byte) = ([false; 256], 0_u8);
        while byte.is_ascii() {
            table[byte as usize] =
                byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'.');
            byte += 1;
        }
        table
    };
    TABLE[usize::from(byte)]
}

pub fn is_word(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(is_word_byte)
}

pub fn is_keyword(word: &str) -> bool {
    !matches!(classify(word), Token::Word(_))
}

fn classify(word: &str) -> Token<'_> {
    let lower = |bytes| u32::from_le_bytes(bytes) | 0x2020_2020;
    let packed = match *word.as_bytes() {
        [a, b] => lower([a, b, 0, 0]),
        [a, b, c] => lower([a, b, c, 0]),
        _ => return Token::Word(word),
    };
    match packed {
        _ if packed == lower(*b"and ") => Token::And,
        _ if packed == lower(*b"or  ") => Token::Or,
        _ if packed == lower(*b"not ") => Token::Not,
        _ if packed == lower(*b"in  ") => Token::In,
        _ => Token::Word(word),
    }
}

/// Signs that people bring from other languages, and what to write for each.
const FOREIGN: &[(&str, &str)] = &[
    ("&&", "write `and`"),
    ("&", "write `and`"),
    ("||", "write `or`"),
    ("|", "write `or`"),
    ("!", "write `not`"),
    ("=>", "write `>=`"),
    ("=<", "write `<=`"),
    ("=", "write `==`"),
    ("≥", "write `>=`"),
    ("≤", "write `<=`"),
    ("\"", "values take no quotes"),
    ("'", "values take no quotes"),
    ("*", "write `x`, as in `10.x`"),
    ("+", "write `>=` for a lower bound, as in `cc >= 9.0`"),
    (":", "an architecture word takes no feature flags; `HasXnack` asks for xnack+"),
    ("#", "a comment needs a line of its own"),
];

#[cold]
fn stray(rest: &str, start: usize) -> Problem {
    let first = rest.chars().next().unwrap_or_default();
    let (message, length) = match FOREIGN.iter().find(|(sign, _)| rest.starts_with(sign)) {
        Some((sign, hint)) => (format!("unexpected `{sign}`; {hint}"), sign.len()),
        None => (
            format!("unexpected character `{first}` (U+{:04X})", u32::from(first)),
            first.len_utf8(),
        ),
    };
    Problem::new(message).at(start..start + length)
}
