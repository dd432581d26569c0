//! Aligned columns.

use anstyle::Style;
use hwpolicy::printable;
use unicode_width::UnicodeWidthStr;

use super::{FAINT, Output};

pub struct Table(Vec<Vec<(Style, String)>>);

impl Table {
    pub fn new<T: AsRef<str>>(headings: impl IntoIterator<Item = T>) -> Self {
        Self(vec![
            headings
                .into_iter()
                .map(|heading| (FAINT, printable(heading.as_ref()).into_owned()))
                .collect(),
        ])
    }

    pub fn row<T: AsRef<str>>(&mut self, cells: impl IntoIterator<Item = T>) {
        self.styled_row(cells.into_iter().map(|cell| (Style::new(), cell)));
    }

    pub fn styled_row<T: AsRef<str>>(&mut self, cells: impl IntoIterator<Item = (Style, T)>) {
        self.0.push(
            cells
                .into_iter()
                .map(|(style, cell)| (style, printable(cell.as_ref()).into_owned()))
                .collect(),
        );
    }

    pub fn show(self, out: &mut Output) {
        let columns = self.0.iter().map(Vec::len).max().unwrap_or(0);
        let width = |column| {
            self.0
                .iter()
                .filter_map(|row| row.get(column))
                .map(|(_, cell): &(_, String)| cell.width())
                .max()
        };
        let widths: Vec<_> = (0..columns).filter_map(width).collect();
        for row in &self.0 {
            let cells = row.iter().zip(&widths).map(|((style, cell), width)| {
                format!("{}{}", out.paint(*style, cell), " ".repeat(width - cell.width() + 2))
            });
            let line: String = cells.collect();
            out.line(line.trim_end());
        }
    }
}
