//! File contents as the journal stores them: text where that reads well, base64 otherwise.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// Bytes read or written: `"text"` or `{"base64": "…"}`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Data(pub(crate) Vec<u8>);

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum EncodedData<T> {
    Text(T),
    Binary { base64: T },
}

impl Data {
    fn as_text(&self) -> Option<&str> {
        // JSON spends six bytes on a control character, so a block of zeros is no text.
        let is_control = |byte: &&u8| **byte < b' ' && !byte.is_ascii_whitespace();
        let text = str::from_utf8(&self.0).ok()?;
        (self.0.iter().filter(is_control).count() <= text.len() / 16).then_some(text)
    }
}

impl Serialize for Data {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.as_text() {
            Some(text) => EncodedData::Text(text).serialize(serializer),
            None => EncodedData::Binary { base64: BASE64_STANDARD.encode(&self.0) }
                .serialize(serializer),
        }
    }
}

impl<'de> Deserialize<'de> for Data {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match EncodedData::<String>::deserialize(deserializer)? {
            EncodedData::Text(text) => Ok(Self(text.into_bytes())),
            EncodedData::Binary { base64 } => {
                BASE64_STANDARD.decode(base64).map(Self).map_err(de::Error::custom)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Data;

    #[test]
    fn text_stays_readable_and_other_bytes_survive() {
        let cases: [(&[u8], &str); 4] = [
            (b"", r#""""#),
            ("é\r\n".as_bytes(), r#""é\r\n""#),
            (b"\xff\xfe", r#"{"base64":"//4="}"#),
            (b"\0\0\0", r#"{"base64":"AAAA"}"#),
        ];
        for (bytes, stored) in cases {
            assert_eq!(serde_json::to_string(&Data(bytes.to_vec())).unwrap(), stored);
            assert_eq!(serde_json::from_str::<Data>(stored).unwrap().0, bytes);
        }
    }
}
