//! A strict JSON parser that builds Rhai values.

use std::borrow::Cow;

use rhai::{Array, Dynamic, ImmutableString, Map};

use super::{BigInt, MAX_NESTING};

/// Parses a whole document. An error says what was expected, and where.
pub fn read(text: &str) -> Result<Dynamic, String> {
    let mut reader = Reader { text, at: 0 };
    let document = reader.value(0).and_then(|value| match reader.peek_token() {
        None => Ok(value),
        Some(_) => Err("the end of the text"),
    });
    document.map_err(|expected| {
        let before = &text[..text.floor_char_boundary(reader.at)];
        let line = before.split('\n').count();
        let column = before.chars().rev().take_while(|&c| c != '\n').count() + 1;
        format!("expected {expected} at line {line}, column {column}")
    })
}

/// The error is what was expected instead.
type Parsed<T> = Result<T, &'static str>;

struct Reader<'a> {
    text: &'a str,
    at: usize,
}

impl<'a> Reader<'a> {
    fn peek(&self) -> Option<u8> {
        self.text.as_bytes().get(self.at).copied()
    }

    fn skip_while(&mut self, wanted: impl Fn(u8) -> bool) -> &'a str {
        let start = self.at;
        let rest = &self.text.as_bytes()[start..];
        self.at += rest.iter().position(|&byte| !wanted(byte)).unwrap_or(rest.len());
        &self.text[start..self.at]
    }

    fn peek_token(&mut self) -> Option<u8> {
        while let Some(b' ' | b'\t' | b'\n' | b'\r') = self.peek() {
            self.at += 1;
        }
        self.peek()
    }

    fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == Some(byte);
        self.at += usize::from(found);
        found
    }

    fn eat_token(&mut self, byte: u8) -> bool {
        self.peek_token();
        self.eat(byte)
    }

    fn eat_word(&mut self, word: &str) -> bool {
        let found = self.text.as_bytes()[self.at..].starts_with(word.as_bytes());
        self.at += if found { word.len() } else { 0 };
        found
    }

    fn value(&mut self, depth: usize) -> Parsed<Dynamic> {
        match self.peek_token() {
            Some(b'"') => Ok(ImmutableString::from(&*self.string()?).into()),
            Some(b'-' | b'0'..=b'9') => self.number(),
            Some(b'[' | b'{') if depth == MAX_NESTING => Err("less deeply nested data"),
            Some(b'[') => self.array(depth + 1),
            Some(b'{') => self.object(depth + 1),
            _ if self.eat_word("true") => Ok(Dynamic::TRUE),
            _ if self.eat_word("false") => Ok(Dynamic::FALSE),
            _ if self.eat_word("null") => Ok(Dynamic::UNIT),
            _ => Err("a value"),
        }
    }

    fn array(&mut self, depth: usize) -> Parsed<Dynamic> {
        self.at += 1;
        let mut items = Array::new();
        while !self.eat_token(b']') {
            if !items.is_empty() && !self.eat(b',') {
                return Err("`,` or `]`");
            }
            items.push(self.value(depth)?);
        }
        Ok(Dynamic::from_array(items))
    }

    fn object(&mut self, depth: usize) -> Parsed<Dynamic> {
        self.at += 1;
        let mut fields = Map::new();
        while !self.eat_token(b'}') {
            if !fields.is_empty() && !self.eat(b',') {
                return Err("`,` or `}`");
            }
            if self.peek_token() != Some(b'"') {
                return Err("a key in double quotes");
            }
            let key = self.string()?;
            if !self.eat_token(b':') {
                return Err("`:`");
            }
            fields.insert((&*key).into(), self.value(depth)?);
        }
        Ok(Dynamic::from_map(fields))
    }

    fn digits(&mut self) -> Parsed<()> {
        match self.skip_while(|byte| byte.is_ascii_digit()) {
            "" => Err("a digit"),
            _ => Ok(()),
        }
    }

    fn number(&mut self) -> Parsed<Dynamic> {
        let start = self.at;
        self.eat(b'-');
        if !self.eat(b'0') {
            self.digits()?;
        }
        let integer_end = self.at;
        if self.eat(b'.') {
            self.digits()?;
        }
        if self.eat(b'e') || self.eat(b'E') {
            let _sign = self.eat(b'+') || self.eat(b'-');
            self.digits()?;
        }
        let number = &self.text[start..self.at];
        if self.at == integer_end {
            let big = |_| Dynamic::from(BigInt(number.into()));
            return Ok(number.parse().map_or_else(big, Dynamic::from_int));
        }
        let float = number.parse().ok().filter(|float: &f64| float.is_finite());
        float.map(Dynamic::from_float).ok_or("a number that fits a 64-bit float")
    }

    fn string(&mut self) -> Parsed<Cow<'a, str>> {
        let is_plain = |byte| byte != b'"' && byte != b'\\' && byte >= b' ';
        self.at += 1;
        let mut string = Cow::Borrowed(self.skip_while(is_plain));
        while !self.eat(b'"') {
            if !self.eat(b'\\') {
                return Err("a closing `\"`");
            }
            let owned = string.to_mut();
            owned.push(self.escape()?);
            owned.push_str(self.skip_while(is_plain));
        }
        Ok(string)
    }

    fn escape(&mut self) -> Parsed<char> {
        let escaped = match self.peek() {
            Some(byte @ (b'"' | b'\\' | b'/')) => char::from(byte),
            Some(b'b') => '\u{8}',
            Some(b'f') => '\u{c}',
            Some(b'n') => '\n',
            Some(b'r') => '\r',
            Some(b't') => '\t',
            _ => return self.unicode_escape(),
        };
        self.at += 1;
        Ok(escaped)
    }

    fn unicode_escape(&mut self) -> Parsed<char> {
        let first = self.code_unit("u")?;
        let second =
            (0xD800..0xDC00).contains(&first).then(|| self.code_unit("\\u")).transpose()?;
        let decoded = char::decode_utf16([first].into_iter().chain(second)).next();
        decoded.and_then(Result::ok).ok_or("both halves of a surrogate pair")
    }

    fn code_unit(&mut self, prefix: &str) -> Parsed<u16> {
        let digits = self.eat_word(prefix).then(|| self.text.get(self.at..self.at + 4)).flatten();
        let unit = digits
            .filter(|digits| !digits.starts_with('+'))
            .and_then(|digits| u16::from_str_radix(digits, 16).ok())
            .ok_or("an escape such as `\\n` or `\\u00e9`")?;
        self.at += 4;
        Ok(unit)
    }
}
