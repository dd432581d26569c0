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
    Punctuation(u8),
    End,
}

/// Steps through a text, one token at a time.
pub struct Lexer<'t> {
    text: &'t str,
    /// The token that the parser is to deal with next.
    pub token: Token<'t>,
    /// Its bytes in the text.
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

    /// Moves on to the next token.
    pub fn advance(&mut self) -> Result<(), Problem> {
        self.previous_end = self.span.end;
        let mut rest = self.text.as_bytes().get(self.span.end..).unwrap_or_default();
        // Nearly all white space is one plain space. `trim_start` decodes UTF-8, which would cost
        // more than the rest of this function, so it is called only if there may be more.
        rest = rest.strip_prefix(b" ").unwrap_or(rest);
        if rest.first().is_some_and(|byte| !byte.is_ascii_graphic()) {
            rest = self.slice(self.span.end..self.text.len()).trim_start().as_bytes();
        }
        let start = self.text.len() - rest.len();
        let (token, length) = match rest {
            [] => (Token::End, 0),
            [byte, ..] if is_word_byte(*byte) => {
                let mut length = word_length(rest);
                // A version may end in a label, as `2.9.0+cu128` does.
                if let Some([b'+', label @ ..]) = rest.get(length..)
                    && byte.is_ascii_digit()
                    && word_length(label) > 0
                {
                    length += 1 + word_length(label);
                }
                (classify(self.slice(start..start + length)), length)
            }
            [sign @ (b'(' | b')' | b'[' | b']' | b','), ..] => (Token::Punctuation(*sign), 1),
            [b'=', b'=', ..] => (Token::Operator(Operator::Equal), 2),
            [b'!', b'=', ..] => (Token::Operator(Operator::Unequal), 2),
            [b'>', b'=', ..] => (Token::Operator(Operator::AtLeast), 2),
            [b'<', b'=', ..] => (Token::Operator(Operator::AtMost), 2),
            [b'>', ..] => (Token::Operator(Operator::Above), 1),
            [b'<', ..] => (Token::Operator(Operator::Below), 1),
            _ => return Err(unexpected_character(self.slice(start..self.text.len()), start)),
        };
        self.token = token;
        self.span = start..start + length;
        Ok(())
    }

    /// Moves on if the current token is this one, and says whether it was.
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
    !matches!(classify(word), Token::Word(_))
}

/// Tells the keywords, in any letter case, from other words.
fn classify(word: &str) -> Token<'_> {
    match word.as_bytes() {
        [b'a' | b'A', b'n' | b'N', b'd' | b'D'] => Token::And,
        [b'o' | b'O', b'r' | b'R'] => Token::Or,
        [b'n' | b'N', b'o' | b'O', b't' | b'T'] => Token::Not,
        [b'i' | b'I', b'n' | b'N'] => Token::In,
        _ => Token::Word(word),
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
