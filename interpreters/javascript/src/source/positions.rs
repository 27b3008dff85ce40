//! Changing a text while keeping the way back to the places that its author wrote.

use std::ops::Range;

use crate::diagnostic::Position;

/// A line and a column of a source map. Both count from 0, and columns count UTF-16 units.
pub type MapPoint = (u32, u32);

/// A text, with each earlier form of it.
pub struct Source {
    pub code: String,
    earlier: Vec<(String, Mapping)>,
}

enum Mapping {
    Pieces(Vec<Piece>),
    /// Where each token is now, and where it was.
    Tokens(Vec<(MapPoint, MapPoint)>),
}

struct Piece {
    start: usize,
    origin: usize,
    copied: bool,
}

/// A new text, made of parts of the old one and of additions.
pub struct Splice<'a> {
    old: &'a str,
    code: String,
    pieces: Vec<Piece>,
}

pub struct Edit {
    range: Range<usize>,
    text: &'static str,
    /// Where an error in the new text is shown.
    origin: usize,
}

impl Edit {
    pub fn replace(range: Range<usize>, text: &'static str) -> Self {
        Self { origin: range.start, range, text }
    }

    pub fn insert(at: usize, text: &'static str) -> Self {
        Self::replace(at..at, text)
    }

    pub fn shown_at(self, origin: usize) -> Self {
        Self { origin, ..self }
    }
}

/// A finished [`Splice`].
pub struct Spliced(String, Vec<Piece>);

impl<'a> Splice<'a> {
    pub fn of(old: &'a str) -> Self {
        Self { old, code: String::with_capacity(old.len() + 64), pieces: Vec::new() }
    }

    pub fn copy(&mut self, range: Range<usize>) {
        self.pieces.push(Piece { start: self.code.len(), origin: range.start, copied: true });
        self.code.push_str(&self.old[range]);
    }

    /// Adds text, whose errors are shown at `origin`.
    pub fn add(&mut self, text: &str, origin: usize) {
        self.pieces.push(Piece { start: self.code.len(), origin, copied: false });
        self.code.push_str(text);
    }

    /// Copies the whole text with these edits, which must not overlap.
    pub fn copy_with(&mut self, mut edits: Vec<Edit>) {
        edits.sort_by_key(|edit| (edit.range.start, edit.range.end));
        let mut done = 0;
        for Edit { range, text, origin } in edits {
            self.copy(done..range.start);
            self.add(text, origin);
            done = range.end;
        }
        self.copy(done..self.old.len());
    }

    pub fn finish(self) -> Spliced {
        Spliced(self.code, self.pieces)
    }
}

impl Source {
    pub fn new(code: String) -> Self {
        Self { code, earlier: Vec::new() }
    }

    pub fn splice(&mut self, Spliced(code, pieces): Spliced) {
        self.earlier.push((std::mem::replace(&mut self.code, code), Mapping::Pieces(pieces)));
    }

    pub fn reprint(&mut self, code: String, tokens: Vec<(MapPoint, MapPoint)>) {
        self.earlier.push((std::mem::replace(&mut self.code, code), Mapping::Tokens(tokens)));
    }

    /// Where the author wrote what is now at this offset.
    pub fn position(&self, mut offset: usize) -> Position {
        let mut text = &self.code;
        for (before, mapping) in self.earlier.iter().rev() {
            offset = match mapping {
                Mapping::Pieces(pieces) => {
                    let piece = &pieces[pieces.partition_point(|p| p.start <= offset) - 1];
                    piece.origin + if piece.copied { offset - piece.start } else { 0 }
                }
                Mapping::Tokens(tokens) => {
                    let (line, start) = line_and_start(text, offset);
                    let point = (line as u32, start.encode_utf16().count() as u32);
                    let passed = tokens.partition_point(|(now, _)| *now <= point);
                    // A bracket that opens a line is no token, and belongs with what follows it.
                    let last = tokens[..passed].last();
                    let on_line = last.filter(|(now, _)| now.0 == point.0);
                    let token = on_line.or(tokens.get(passed)).or(last);
                    token.map_or(0, |&(_, was)| offset_of(before, was))
                }
            };
            text = before;
        }
        let (line, start) = line_and_start(text, offset);
        Position { line: line + 1, column: start.chars().count() + 1 }
    }

    /// The same for a place as QuickJS gives it: both count from 1, and columns count bytes.
    pub fn position_of(&self, line: usize, column: usize) -> Position {
        self.position(line_start(&self.code, line.saturating_sub(1)) + column.saturating_sub(1))
    }
}

/// How many lines come before an offset, and what comes before it on its own.
fn line_and_start(text: &str, offset: usize) -> (usize, &str) {
    let before = &text[..text.floor_char_boundary(offset)];
    (before.matches('\n').count(), before.rsplit('\n').next().unwrap_or_default())
}

fn line_start(text: &str, line: usize) -> usize {
    text.split_inclusive('\n').take(line).map(str::len).sum()
}

fn offset_of(text: &str, (line, column): MapPoint) -> usize {
    let (start, mut units) = (line_start(text, line as usize), 0);
    let passed = text[start..].chars().take_while(|character| {
        units += character.len_utf16();
        units <= column as usize
    });
    start + passed.map(char::len_utf8).sum::<usize>()
}
