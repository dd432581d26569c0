//! The tokens of a requirement.

use std::ops::Range;

use hwpolicy_sdk::Problem;

use super::check::Operator;
use super::{Parsing, mistake};

#[derive(Clone, Copy, PartialEq)]
pub enum Token {
    /// A word, a fact or a value.
    Word,
    And,
    Or,
    Not,
    In,
    Operator(Operator),
    OpeningParenthesis,
    ClosingParenthesis,
    OpeningBracket,
    ClosingBracket,
    Comma,
    End,
}

/// Steps through a text, one token at a time.
pub struct Lexer<'t> {
    text: &'t str,
    /// The token that the parser is to deal with next.
    pub token: Token,
    /// Its bytes in the text.
    pub span: Range<usize>,
    /// Where the token before this one ended.
    pub previous_end: usize,
}

impl<'t> Lexer<'t> {
    pub fn new(text: &'t str) -> Parsing<Self> {
        let mut lexer = Self { text, token: Token::End, span: 0..0, previous_end: 0 };
        lexer.advance()?;
        Ok(lexer)
    }

    /// Moves on to the next token.
    pub fn advance(&mut self) -> Parsing<()> {
        let bytes = self.text.as_bytes();
        let mut start = self.span.end;
        self.previous_end = start;
        // Nearly all white space is one plain space, and `trim_start` would cost more than the rest
        // of this function.
        if bytes.get(start) == Some(&b' ') {
            start += 1;
        }
        let (token, length) = match bytes.get(start..).unwrap_or_default() {
            [] => (Token::End, 0),
            rest @ [first, ..] if is_word_byte(*first) => word_at(rest),
            [b'(', ..] => (Token::OpeningParenthesis, 1),
            [b')', ..] => (Token::ClosingParenthesis, 1),
            [b'[', ..] => (Token::OpeningBracket, 1),
            [b']', ..] => (Token::ClosingBracket, 1),
            [b',', ..] => (Token::Comma, 1),
            [b'=', b'=', ..] => (Token::Operator(Operator::Equal), 2),
            [b'!', b'=', ..] => (Token::Operator(Operator::Unequal), 2),
            [b'>', b'=', ..] => (Token::Operator(Operator::AtLeast), 2),
            [b'<', b'=', ..] => (Token::Operator(Operator::AtMost), 2),
            [b'>', ..] => (Token::Operator(Operator::Above), 1),
            [b'<', ..] => (Token::Operator(Operator::Below), 1),
            _ => return self.advance_past_white_space(start),
        };
        self.token = token;
        self.span = start..start + length;
        Ok(())
    }

    /// For a byte that starts no token. It is a mistake, unless it starts more white space.
    #[cold]
    #[inline(never)]
    fn advance_past_white_space(&mut self, start: usize) -> Parsing<()> {
        let rest = self.slice(start..self.text.len());
        let white_space = rest.len() - rest.trim_start().len();
        if white_space == 0 {
            return Err(unexpected_character(rest, start).into());
        }
        let previous_end = self.previous_end;
        self.span.end = start + white_space;
        self.advance()?;
        self.previous_end = previous_end;
        Ok(())
    }

    /// Moves on if the current token is this one, and says whether it was.
    #[inline(always)]
    pub fn take(&mut self, token: Token) -> Parsing<bool> {
        let found = self.token == token;
        if found {
            self.advance()?;
        }
        Ok(found)
    }

    /// The text of the current token.
    pub fn typed(&self) -> &'t str {
        self.slice(self.span.clone())
    }

    pub fn slice(&self, span: Range<usize>) -> &'t str {
        self.text.get(span).unwrap_or_default()
    }

    /// A mistake at the current token.
    #[cold]
    pub fn expected(&self, what: &str) -> Box<Problem> {
        let message = match self.token {
            Token::End => format!("expected {what}, but the requirement ends here"),
            _ => format!("expected {what}, but found `{:.40}`", self.typed()),
        };
        mistake(message, self.span.clone())
    }
}

/// The word or keyword that these bytes start with, and its length.
fn word_at(bytes: &[u8]) -> (Token, usize) {
    let length = word_length(bytes);
    let (word, after) = bytes.split_at(length);
    // A version may end in a label, as `2.9.0+cu128` does.
    if let [b'+', label @ ..] = after
        && word.first().is_some_and(u8::is_ascii_digit)
        && word_length(label) > 0
    {
        return (Token::Word, length + 1 + word_length(label));
    }
    (classify(word), length)
}

#[inline(always)]
fn word_length(bytes: &[u8]) -> usize {
    bytes.iter().position(|&byte| !is_word_byte(byte)).unwrap_or(bytes.len())
}

/// Whether a byte is a letter, a digit, `_`, `-` or `.`.
///
/// It uses a table, because the sandbox counts fuel at each branch, and comparing would take several.
#[expect(clippy::indexing_slicing, reason = "a byte is below 256")]
fn is_word_byte(byte: u8) -> bool {
    static TABLE: [bool; 256] = {
        let mut table = [false; 256];
        let mut byte = 0_u8;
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
    classify(word.as_bytes()) != Token::Word
}

/// Tells the keywords, in any letter case, from other words.
fn classify(word: &[u8]) -> Token {
    match word {
        [b'a' | b'A', b'n' | b'N', b'd' | b'D'] => Token::And,
        [b'o' | b'O', b'r' | b'R'] => Token::Or,
        [b'n' | b'N', b'o' | b'O', b't' | b'T'] => Token::Not,
        [b'i' | b'I', b'n' | b'N'] => Token::In,
        _ => Token::Word,
    }
}

const CURLY_QUOTES: &str = "this is a curly quote; put straight quotes around the requirement";

/// Signs that people bring from other languages, and what to write for each.
const FOREIGN_SIGNS: &[(&str, &str)] = &[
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
    ("“", CURLY_QUOTES),
    ("”", CURLY_QUOTES),
    ("‘", CURLY_QUOTES),
    ("’", CURLY_QUOTES),
    ("*", "write `x`, as in `10.x`"),
    ("+", "write `>=` for a lower bound, as in `cc >= 9.0`"),
    (":", "an architecture word takes no feature flags; `HasXnack` asks for xnack+"),
    ("#", "a comment needs a line of its own"),
];

/// The mistake for `rest`, which is the text from byte `start` on and begins with no token.
#[cold]
fn unexpected_character(rest: &str, start: usize) -> Problem {
    for (sign, hint) in FOREIGN_SIGNS {
        if rest.starts_with(sign) {
            let problem = Problem::new(format!("unexpected `{sign}`; {hint}"));
            return problem.at(start..start + sign.len());
        }
    }
    let character = rest.chars().next().unwrap_or_default();
    let message = format!("unexpected character `{character}` (U+{:04X})", u32::from(character));
    Problem::new(message).at(start..start + character.len_utf8())
}
