//! Aligned columns.

use anstyle::Style;
use hwpolicy::printable;
use unicode_width::UnicodeWidthStr;

use super::{FAINT, Output};

const SPACES_BETWEEN_COLUMNS: usize = 2;

pub struct Table {
    /// The first holds the headings. Rows may differ in length.
    rows: Vec<Vec<Cell>>,
}

pub struct Cell {
    style: Style,
    /// Safe to print.
    text: String,
}

impl Cell {
    pub fn plain(text: impl AsRef<str>) -> Self {
        Self::styled(Style::new(), text)
    }

    pub fn styled(style: Style, text: impl AsRef<str>) -> Self {
        Self { style, text: printable(text.as_ref()).into_owned() }
    }
}

impl Table {
    pub fn new(headings: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let headings = headings.into_iter().map(|heading| Cell::styled(FAINT, heading)).collect();
        Self { rows: vec![headings] }
    }

    pub fn row(&mut self, texts: impl IntoIterator<Item = impl AsRef<str>>) {
        self.rows.push(texts.into_iter().map(Cell::plain).collect());
    }

    pub fn styled_row(&mut self, cells: Vec<Cell>) {
        self.rows.push(cells);
    }

    pub fn show(self, out: &mut Output) {
        let widths = self.column_widths();
        for row in &self.rows {
            let mut line = String::new();
            for (cell, width) in row.iter().zip(&widths) {
                line += &out.paint(cell.style, &cell.text);
                line += &" ".repeat(width - cell.text.width() + SPACES_BETWEEN_COLUMNS);
            }
            out.line(line.trim_end());
        }
    }

    fn column_widths(&self) -> Vec<usize> {
        let column_count = self.rows.iter().map(Vec::len).max().unwrap_or(0);
        let mut widths = vec![0; column_count];
        for row in &self.rows {
            for (width, cell) in widths.iter_mut().zip(row) {
                *width = cell.text.width().max(*width);
            }
        }
        widths
    }
}
