//! Parses what follows a word, such as `>= 9.0` or `not in [1, 2]`.

use hwpolicy_sdk::Size;

use super::check::Operator;
use super::lexer::{Lexer, Token};
use super::{Check, Literal, Parsing, Version, mistake};
use crate::lexicon::{Kind, Word};

/// No major version is this high, so such a number is a major and a minor run together, as in `90`.
const IMPLAUSIBLE_MAJOR: u32 = 30;

/// Refuses a comparison after a word that only holds or does not.
pub fn expect_none(lexer: &Lexer<'_>, word: &str) -> Parsing<()> {
    if !matches!(lexer.token, Token::Operator(_) | Token::In) {
        return Ok(());
    }
    let message = format!(
        "`{word}` holds or does not, and cannot be compared; \
         write it alone, or compare a fact such as `count`, `cc` or `sw.cuda`"
    );
    Err(mistake(message, lexer.span.clone()))
}

/// Parses the comparison that must follow a fact.
pub fn parse(lexer: &mut Lexer<'_>, word: &Word) -> Parsing<Check> {
    let start = lexer.span.start;
    let check = match lexer.token {
        Token::Operator(operator) => {
            lexer.advance()?;
            let value = parse_value(lexer, word, operator.is_ordering())?;
            if operator.is_ordering() {
                return Ok(Check::Ordered(operator, value));
            }
            Check::Among { values: vec![value], inverted: operator == Operator::Unequal }
        }
        Token::Not | Token::In => {
            let inverted = lexer.take(Token::Not)?;
            Check::Among { values: parse_list(lexer, word)?, inverted }
        }
        _ => {
            let example = format!("{} >= {}", word.spelling, word.example());
            return Err(lexer.expected(&format!("a comparison such as `{example}`")));
        }
    };
    if word.kind == Kind::Size {
        let message = format!(
            "sizes vary with the driver and are rarely equal; write `{} >= …`",
            word.spelling
        );
        return Err(mistake(message, start..lexer.previous_end));
    }
    Ok(check)
}

/// Parses `in [value, value]`.
fn parse_list(lexer: &mut Lexer<'_>, word: &Word) -> Parsing<Vec<Literal>> {
    if !lexer.take(Token::In)? || !lexer.take(Token::OpeningBracket)? {
        return Err(lexer.expected(&format!("a list such as `in [{}]`", word.example())));
    }
    let mut values = vec![parse_value(lexer, word, false)?];
    while lexer.take(Token::Comma)? {
        values.push(parse_value(lexer, word, false)?);
    }
    if !lexer.take(Token::ClosingBracket)? {
        return Err(lexer.expected("`,` or `]`"));
    }
    Ok(values)
}

/// Parses a value of the word's kind. `is_ordering` says that it follows `>=`, `>`, `<=` or `<`.
fn parse_value(lexer: &mut Lexer<'_>, word: &Word, is_ordering: bool) -> Parsing<Literal> {
    if lexer.token != Token::Word {
        return Err(lexer.expected(&format!("a value such as {}", word.example())));
    }
    let text = lexer.typed();
    let start = lexer.span.start;
    lexer.advance()?;
    let literal = match word.kind {
        Kind::Size => {
            // In `80 GB`, the unit is a token of its own.
            if lexer.token == Token::Word && text.ends_with(|c: char| c.is_ascii_digit()) {
                lexer.advance()?;
            }
            Size::parse(lexer.slice(start..lexer.previous_end)).map(Literal::Size)
        }
        Kind::Version | Kind::MajorMinor => parse_version(text, word, is_ordering),
        _ => Literal::integer(text),
    };
    literal.map_err(|message| mistake(message, start..lexer.previous_end))
}

/// Reads a version, and refuses those that people often write and do not mean.
fn parse_version(text: &str, word: &Word, is_ordering: bool) -> Result<Literal, String> {
    let version = match word.kind {
        Kind::MajorMinor => Version::parse(text)?,
        _ => Version::parse_release(text)?,
    };
    if version.is_family && is_ordering {
        let start = text.trim_end_matches(['x', 'X']);
        return Err(format!(
            "`{text}` is a family, for `==`, `!=` and `in` only; \
             write `{start}0` for its first version"
        ));
    }
    match (word.kind, version.parts()) {
        (Kind::MajorMinor, [number, ..]) if *number >= IMPLAUSIBLE_MAJOR => {
            let meant = format!("{}.{}", number / 10, number % 10);
            Err(format!("`{}` is written with a dot: write {meant}, not {text}", word.spelling))
        }
        (Kind::MajorMinor, [major]) if !is_ordering && !version.is_family => Err(format!(
            "`{major}` is ambiguous: write {major}.0 for that version alone, \
             or {major}.x for the family"
        )),
        _ => Ok(Literal::Version(version)),
    }
}
