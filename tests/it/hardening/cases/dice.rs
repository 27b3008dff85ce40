//! Choices, read from bytes. Once those run out, each choice is the first.

use arbitrary::{Arbitrary, Unstructured};

pub struct Dice<'a>(Unstructured<'a>);

impl<'a> Dice<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self(Unstructured::new(bytes))
    }

    pub fn any<T: Arbitrary<'a> + Default>(&mut self) -> T {
        self.0.arbitrary().unwrap_or_default()
    }

    pub fn up_to(&mut self, most: usize) -> usize {
        self.0.int_in_range(0..=most).unwrap()
    }

    pub fn one_in(&mut self, chances: usize) -> bool {
        self.up_to(chances - 1) == chances - 1
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.up_to(choices.len() - 1)].clone()
    }

    pub fn several<T>(&mut self, most: usize, mut make: impl FnMut(&mut Self) -> T) -> Vec<T> {
        (0..self.up_to(most)).map(|_| make(self)).collect()
    }

    pub fn bytes(&mut self, most: usize) -> Vec<u8> {
        self.several(most, Self::any)
    }

    /// Some of `words` in a row.
    pub fn words(&mut self, most: usize, words: &[&str]) -> String {
        self.several(most, |dice| dice.pick(words)).concat()
    }

    /// Damages `bytes` in a few places, with any bytes or with some of `words`.
    pub fn garble(&mut self, bytes: &mut Vec<u8>, words: &[&str]) {
        for _ in 0..=self.up_to(2) {
            let start = self.up_to(bytes.len());
            let end = bytes.len().min(start + self.up_to(3));
            let patch = match self.up_to(7) {
                0..4 => self.words(3, words).into_bytes(),
                4 => bytes[start..].iter().copied().take(self.up_to(64)).collect(),
                5 => return bytes.truncate(start),
                _ => self.bytes(16),
            };
            bytes.splice(start..end, patch);
        }
    }

    pub fn garble_text(&mut self, text: String, words: &[&str]) -> String {
        let mut bytes = text.into_bytes();
        self.garble(&mut bytes, words);
        String::from_utf8_lossy(&bytes).into_owned()
    }
}
